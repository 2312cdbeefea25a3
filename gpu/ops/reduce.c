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
    uint64_t points = axes_product(draft->values.size);
    op->values = draft->values;
    op->values.amplitude = values_boost(draft, 1);
    op->work = values_work(draft);
    op->fold_elements = op->work / dtype_bytes(op->values.dtype);
    values_leave_taken(draft);
    op->reduce.kind = spec->reduce;
    op->reduce.slice_shift = spec->cross ? SLICE_SHIFT : 0;
    op->result_unit = PER_RESULT_ROW;
    /* Room for one complex layer, or two real ones. */
    op->result_bytes = points * complex_bytes(chain);
    op->state_bytes = points * sizeof(struct partial);
    /* That of all pairs would take longer to cross the link than the samples do. */
    chain->has_device_state = spec->cross;
    chain->rows.are_grouped = chain->rows.ends_row = true;
    chain->rows.group = spec->group ? spec->group : ENDLESS_GROUP;
    chain->rows.layers = reduce_has(spec->reduce, GIVES_TWO_LAYERS) ? 2 : 1;
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    struct stage stage = values_stage(chain, op, STAGE_REDUCE);
    struct stage_reduce *reduce = &stage.reduce;
    struct part rows = chain_rows(chain, part);
    *reduce = op->reduce;
    reduce->steps = part.steps;
    reduce->rows = larger(rows.steps, 1);
    reduce->group = chain->rows.group;
    reduce->width = rows.channels * axes_product(stage.size);
    reduce->earlier_steps = (chain->rows.open_steps + part.step) % reduce->group;
    reduce->closes = rows.steps > 0;
    reduce->row_pitch =
        divide_up(smaller(part.steps, reduce->group), UINT64_C(1) << reduce->slice_shift);
    reduce->plane_pitch = reduce->slice_shift ? reduce->rows * reduce->row_pitch : part.steps;
    stage.lines = templates * part.planes * reduce->rows * reduce->width;
    stage.line_length = reduce->row_pitch;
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
