#include "gpu/ops/passes.h"

#include <string.h>

#include "gpu/ops/op_type.h"
#include "protocol/expression.h"

/* An op's work counts the bytes of an FFT's array that take as long (gpu/chain/op.h). One such byte
 * is worth so many that a pass reads or writes, or so many plain terms. */
#define PASS_BYTES_PER_WORK 8
#define TERMS_PER_WORK 2
#define TERMS_PER_SLOW_TERM 8

static void run_copy(const struct launch *launch, const struct chain_op *op)
{
    uint64_t bytes = launch->part.planes * launch->chain->output.element_bytes;
    if (op->source == ARRAY_NONE)
        launch->backend->zero(launch->device, launch->queue, launch->output, bytes);
    else if (launch->input != launch->output)
        launch_copy(launch, launch->input, launch->output, bytes);
}

static void run_evaluation(const struct launch *launch, const struct chain_op *op)
{
    const struct part part = launch->part;
    struct evaluation pass = *op->evaluation;
    pass.kept = (struct index_range){ part.plane, part.planes };
    pass.reduced = (struct index_range){ part.step, smaller(part.steps, pass.reduced_size) };
    pass.open = (struct partial *)launch->state;
    pass.partials = (struct partial *)(launch->scratch + launch->route->partials_at);
    pass.most_partials = launch->route->partials;
    if (!launch_has_failed(launch))
        launch->backend->evaluate(launch->device, launch->queue, &pass);
}

static const struct op_type copy_op = { .name = "copy", .run = run_copy };
static const struct op_type evaluate_op = { .name = "evaluate", .run = run_evaluation };

static struct chain_op *begin(struct chain *chain, const struct op_type *type, uint64_t planes,
                              uint64_t steps)
{
    memset(chain, 0, sizeof *chain);
    chain->rank = 2;
    chain->step_dim = 1;
    chain->role[0] = chain->role[1] = CHAIN_BATCH;
    chain->planes = planes;
    chain->steps = steps;
    chain->channels = chain->result_channels = chain->templates = 1;
    chain->rows = (struct chain_rows){
        .are_grouped = steps > 1, .ends_row = true, .group = steps, .layers = 1
    };
    chain->input = chain->output = (struct chain_side){ .dtype = DTYPE_U8,
                                                        .shape = { planes, steps },
                                                        .bands = 1,
                                                        .length = 1,
                                                        .granule = 1,
                                                        .slide = { 1, 1, 0 },
                                                        .needs_stage = true };
    chain->input.length = steps;
    chain->op_count = 1;
    chain->ops[0] = (struct chain_op){
        .type = type, .source = ARRAY_NONE, .second_source = ARRAY_NONE, .footprint = 1
    };
    return chain->ops;
}

static void set_dtype(struct chain_side *side, uint32_t dtype)
{
    side->dtype = dtype;
    side->element_bytes = side->unit_bytes = dtype_bytes(dtype);
}

void chain_of_copy(struct chain *chain, uint32_t dtype, uint64_t elements, bool has_source)
{
    struct chain_op *op = begin(chain, &copy_op, elements, 1);
    set_dtype(&chain->output, dtype);
    if (has_source) {
        set_dtype(&chain->input, dtype);
        op->source = ARRAY_INPUT;
    }
    op->work = dtype_bytes(dtype);
}

/* For one element. */
static uint64_t evaluation_work(const struct evaluation *evaluation)
{
    const struct expression *expression = &evaluation->expression;
    uint64_t bytes = dtype_bytes(evaluation->output.dtype), terms = 0;
    for (const struct term *term = expression->terms;
         term < expression->terms + expression->term_count; term++) {
        if (term->source == SOURCE_ARRAY)
            bytes += dtype_bytes(evaluation->arrays[term->index].dtype);
        terms += term_has(term->code, TERM_IS_SLOW) ? TERMS_PER_SLOW_TERM : 1;
    }
    return larger(divide_up(bytes, PASS_BYTES_PER_WORK),
                  (terms << expression->has_double) / TERMS_PER_WORK);
}

void chain_of_evaluation(struct chain *chain, const struct evaluation *evaluation)
{
    uint64_t results = 1;
    for (uint32_t dim = 0; dim < evaluation->kept_rank; dim++)
        results *= evaluation->shape[dim];
    struct chain_op *op = begin(chain, &evaluate_op, results, larger(evaluation->reduced_size, 1));
    op->evaluation = evaluation;
    op->work = evaluation_work(evaluation);
    if (evaluation->reduce) {
        op->fold_elements = 1;
        op->state_bytes = sizeof(struct partial);
    }
}
