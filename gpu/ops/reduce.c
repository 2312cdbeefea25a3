/* Makes a row of the result from each group of steps: their sum, mean, maximum or minimum. */
#include "gpu/ops/op_type.h"
#include "gpu/ops/values.h"
#include "protocol/common/sizes.h"

#define ENDLESS_GROUP (UINT64_C(1) << 62)

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    if (!spec->reduce)
        return false;
    uint64_t points = axes_product(chain->output.fft_size);
    values_take(draft, op);
    op->reduce = spec->reduce;
    op->result_unit = PER_RESULT_ROW;
    /* Room for one complex layer, or two real ones. */
    op->result_bytes = points * complex_bytes(chain);
    op->fold_elements = fft_points(&chain->fft);
    op->state_bytes = points * sizeof(struct partial);
    op->work = chain->output.fft_bytes;
    chain->rows.are_grouped = chain->rows.ends_row = true;
    chain->rows.group = spec->group ? spec->group : ENDLESS_GROUP;
    chain->rows.layers = reduce_has(spec->reduce, GIVES_TWO_LAYERS) ? 2 : 1;
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    struct stage stage = values_stage(chain, op, STAGE_REDUCE);
    uint64_t rows = chain_rows(chain, part).steps, group = chain->rows.group;
    stage.reduce = (struct stage_reduce){
        .kind = op->reduce,
        .steps = part.steps,
        .rows = larger(rows, 1),
        .group = group,
        .width = part.channels * axes_product(stage.size),
        .earlier_steps = (chain->rows.open_steps + part.step) % group,
        .closes = rows > 0,
    };
    stage.lines = templates * part.planes * stage.reduce.rows * stage.reduce.width;
    stage.line_length = smaller(part.steps, group);
    return stage;
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    if (launch->state)
        stage.reduce.open =
            (struct partial *)launch->state + launch->first_template * stage.reduce.width;
    else
        stage.reduce.closes = true;
    launch_stage(launch, &stage, launch_array(launch, op->source),
                 launch_array(launch, op->target));
}

const struct op_type reduce_op = {
    .name = "reduce", .lower = lower, .describe = describe, .run = run
};
