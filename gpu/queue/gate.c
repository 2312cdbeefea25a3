#include "gpu/queue/gate.h"

#include "gpu/chain/extent.h"
#include "protocol/common/sizes.h"

#define SPOOL_ALIGNMENT (4 * KIB)
#define LEAST_SPOOL_BYTES MIB
/* A client can reuse its window sooner after several short copies than after one long one. */
#define COPIES_PER_WINDOW 4
#define MOST_COPY_BYTES (4 * MIB)

/* With room for two chunks, the client can go on while one is computed. */
static struct spool spool_for(const struct recipe *recipe, const struct chain_side *side,
                              uint64_t operand_bytes)
{
    uint64_t wanted = larger(2 * cut_span(&recipe->chain, &recipe->cut, side), LEAST_SPOOL_BYTES);
    return (struct spool){ .bytes = round_up(smaller(wanted, operand_bytes), SPOOL_ALIGNMENT),
                           .operand_bytes = operand_bytes };
}

void gate_init(struct gate *gate, const struct recipe *recipe, const struct layout *layout,
               const struct operands *operands)
{
    const struct chain *chain = &recipe->chain;
    *gate = (struct gate){ 0 };
    if (operands->input_wrap && chain->planes)
        gate->input = spool_for(recipe, &chain->input, layout->input_bytes);
    if (operands->output_wrap && chain->planes)
        gate->output = spool_for(recipe, &chain->output, layout->output_bytes);
}

static bool can_compute(const struct job *job)
{
    const struct gate *gate = job->gate;
    const struct chain *chain = &job->recipe->chain;
    if (job->next.planes == 0)
        return false;
    struct extent input = extent_of_input(chain, job->next);
    struct extent output = extent_of(chain, &chain->output, job->next);
    return packets_bytes(chain->input.packets, extent_end(&input)) <=
               (gate->input.bytes ? gate->input.taken : gate->arrived) &&
           (!gate->output.bytes || extent_end(&output) <= gate->output.taken + gate->output.bytes);
}

/* The spool's next copy, which stops before byte `end` of the operand, and at the spool's own end.
 */
static struct action next_copy(enum chunk_kind kind, const struct spool *spool, uint64_t wrap,
                               uint64_t end)
{
    uint64_t bytes = smaller(excess(smaller(end, spool->operand_bytes), spool->taken),
                             smaller(divide_up(wrap, COPIES_PER_WINDOW), MOST_COPY_BYTES));
    if (bytes == 0)
        return (struct action){ .kind = CHUNK_NONE };
    return (struct action){ kind, spool->taken,
                            smaller(bytes, spool->bytes - spool->taken % spool->bytes) };
}

static struct action next_fill(const struct job *job)
{
    const struct gate *gate = job->gate;
    if (job->next.planes == 0)
        return (struct action){ .kind = CHUNK_NONE };
    uint64_t unneeded = cut_input_before(&job->recipe->chain, &job->recipe->cut, job->next);
    return next_copy(CHUNK_FILL, &gate->input, job->operands.input_wrap,
                     smaller(gate->arrived, unneeded + gate->input.bytes));
}

static struct action next_drain(const struct job *job)
{
    const struct gate *gate = job->gate;
    uint64_t wrap = job->operands.output_wrap;
    uint64_t computed = cut_output_before(&job->recipe->chain, &job->recipe->cut, job->next);
    return next_copy(CHUNK_DRAIN, &gate->output, wrap,
                     smaller(computed, smaller(gate->released, gate->output.done) + wrap));
}

struct action gate_next(const struct job *job)
{
    if (!job->gate || can_compute(job))
        return (struct action){ .kind = CHUNK_COMPUTE };
    struct action fill = next_fill(job);
    return fill.kind == CHUNK_NONE ? next_drain(job) : fill;
}

void gate_note_taken(struct gate *gate, struct action action)
{
    (action.kind == CHUNK_FILL ? &gate->input : &gate->output)->taken += action.bytes;
}

void gate_note_done(struct gate *gate, struct action action)
{
    (action.kind == CHUNK_FILL ? &gate->input : &gate->output)->done += action.bytes;
}

bool gate_has_undrained(const struct gate *gate)
{
    return gate && gate->output.taken < gate->output.operand_bytes;
}

struct location gate_input(const struct job *job)
{
    const struct gate *gate = job->gate;
    if (gate && gate->input.bytes)
        return (struct location){ gate->memory, gate->input.bytes };
    return (struct location){ job->operands.input, 0 };
}

struct location gate_output(const struct job *job)
{
    const struct gate *gate = job->gate;
    if (gate && gate->output.bytes)
        return (struct location){ gate->memory ? gate->memory + gate->input.bytes : NULL,
                                  gate->output.bytes };
    return (struct location){ job->operands.output, 0 };
}
