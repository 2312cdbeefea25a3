/* A wrapped job gets to its end through any windows, and no spool loses a byte that is needed. */
#include "gpu/chain/extent.h"
#include "gpu/ops/lower.h"
#include "gpu/queue/gate.h"
#include "protocol/common/sizes.h"
#include "tests/unit/draw.h"
#include "tests/unit/extremes.h"
#include "tests/unit/unit.h"

#define RANDOM_SPECS 400
#define MOST_OPERAND_BYTES (64 * MIB)
#define MOST_CHUNKS 3000

static struct recipe recipe;
static struct layout layout;

static void compute(struct job *job)
{
    const struct chain *chain = &recipe.chain;
    const struct gate *gate = job->gate;
    struct extent input = extent_of_input(chain, job->next);
    struct extent output = extent_of(chain, &chain->output, job->next);
    if (extent_bytes(&input)) {
        assert_true(packets_bytes(chain->input.packets, extent_end(&input)) <= gate->input.taken);
        assert_true(packets_place(chain->input.packets, input.offset) + gate->input.bytes >=
                    gate->input.taken);
    }
    if (extent_bytes(&output)) {
        assert_true(output.offset >= gate->output.taken);
        assert_true(extent_end(&output) <= gate->output.taken + gate->output.bytes);
    }
    job->next = cut_next(chain, &recipe.cut, job->next);
}

static void copy(struct job *job, struct action action)
{
    struct gate *gate = job->gate;
    bool is_fill = action.kind == CHUNK_FILL;
    const struct spool *spool = is_fill ? &gate->input : &gate->output;
    assert_int_equal(action.first, spool->taken);
    assert_in_range(action.bytes, 1, spool->bytes - action.first % spool->bytes);
    assert_true(action.first + action.bytes <=
                (is_fill ? gate->arrived : gate->released + job->operands.output_wrap));
    gate_note_taken(gate, action);
    gate_note_done(gate, action);
}

/* The client does something only when the job waits, and then not always all that it could. */
static void serve(struct job *job)
{
    struct gate *gate = job->gate;
    uint64_t arrived = smaller(gate->input.done + job->operands.input_wrap, layout.input_bytes);
    assert_true(arrived > gate->arrived || gate->output.done > gate->released);
    gate->arrived = arrived - (arrived - gate->arrived) / (1 + draw_size(3));
    gate->released = draw_one_in(2) ? gate->output.done : gate->released;
}

/* Returns whether an operand was larger than its spool. */
static bool pass_through(void)
{
    struct gate gate;
    struct job job;
    job_init(&job, &recipe);
    job.operands.input_wrap = 64 * KIB * draw_size(6);
    job.operands.output_wrap = 64 * KIB * draw_size(6);
    job.gate = &gate;
    job.next = cut_first(&recipe.chain, &recipe.cut);
    gate_init(&gate, &recipe, &layout, &job.operands);
    while (job.next.planes || gate_has_undrained(&gate)) {
        struct action action = gate_next(&job);
        if (action.kind == CHUNK_NONE)
            serve(&job);
        else if (action.kind == CHUNK_COMPUTE)
            compute(&job);
        else
            copy(&job, action);
    }
    assert_int_equal(gate.output.done, layout.output_bytes);
    return gate.input.bytes < layout.input_bytes || gate.output.bytes < layout.output_bytes;
}

UNIT_TEST(random_jobs_pass_through_their_spools)
{
    for (int checked = 0; checked < RANDOM_SPECS;) {
        struct spec spec = draw_extreme_spec();
        struct fault fault;
        if (spec_resolve(&spec, &layout, &fault) || layout.output_bytes == 0 ||
            larger(layout.input_bytes, layout.output_bytes) > MOST_OPERAND_BYTES)
            continue;
        chain_compile(&recipe.chain, &spec, &layout, false);
        struct cut_rules rules = { .slot_size = 4 * KIB * draw_size(8), .budget = 40 * GIB };
        recipe.cut = cut_choose(&recipe.chain, &rules);
        struct part whole = chain_whole(&recipe.chain), size = recipe.cut.size;
        if (part_transforms(whole) / part_transforms(size) <=
            MOST_CHUNKS / divide_up(whole.templates, size.templates))
            checked += pass_through();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(random_jobs_pass_through_their_spools) };
    draw_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
