/* Takes the mean of neighbouring outputs, with the stages of two other ops. A store first lays out
 * the values that are kept, in their order. A reduction then runs along the last listed axis. */
#include <math.h>
#include <string.h>

#include "gpu/ops/store.h"
#include "gpu/ops/values.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

/* A power stays as its root, as it does through any reduction. */
static bool lower_crop(struct draft *draft, struct chain_op *op)
{
    struct op_values *values = &draft->values;
    if (draft->spec->average <= 1)
        return false;
    bool is_power = values->value == VALUE_POWER;
    op->values = *values;
    op->values.value = is_power ? VALUE_MAGNITUDE : values->value;
    op->store.factor = 1;
    op->store.doubling = draft->spec->one_sided ? (is_power ? M_SQRT2 : 2) : 0;
    store_find_first(draft, op->store.first);
    values_leave_taken(draft);
    memcpy(values->size, draft->chain->kept, sizeof values->size);
    values->size[draft->averaged_role] *= draft->spec->average;
    op->result_unit = PER_RESULT_ROW;
    op->result_bytes = values_bytes(values) * draft->chain->rows.layers;
    op->work = op->footprint = values_work(draft);
    return true;
}

static uint64_t arrays_of(const struct chain *chain, struct part part, uint64_t templates)
{
    return chain->rows.layers * templates * part_transforms(chain_rows(chain, part));
}

static struct stage describe_crop(const struct chain *chain, const struct chain_op *op,
                                  struct part part, uint64_t templates)
{
    const uint64_t *size = op[1].values.size, arrays = arrays_of(chain, part, templates);
    struct stage stage = values_stage(chain, op, STAGE_STORE);
    stage.store = op->store;
    stage.view = (struct stage_view){ .extent = { size[0], size[1], size[2] },
                                      .stride = { size[1] * size[2], size[2], 1 } };
    view_add_batch(&stage.view, arrays, axes_product(size));
    stage_set_lines(&stage, arrays, size);
    return stage;
}

static bool lower_average(struct draft *draft, struct chain_op *op)
{
    uint64_t count = draft->spec->average, *size = draft->values.size, width = 1;
    if (count <= 1)
        return false;
    for (int axis = draft->averaged_role + 1; axis < STAGE_AXES; axis++)
        width *= size[axis];
    op->values = draft->values;
    op->values.amplitude = 1;
    op->reduce = (struct stage_reduce){ .kind = REDUCE_MEAN,
                                        .steps = count,
                                        .rows = 1,
                                        .group = count,
                                        .width = width,
                                        .plane_pitch = count,
                                        .closes = true };
    op->fold_elements = values_work(draft) / dtype_bytes(op->values.dtype);
    op->work = values_work(draft);
    size[draft->averaged_role] /= count;
    op->result_unit = PER_RESULT_ROW;
    op->result_bytes = values_bytes(&draft->values) * draft->chain->rows.layers;
    return true;
}

static struct stage describe_average(const struct chain *chain, const struct chain_op *op,
                                     struct part part, uint64_t templates)
{
    struct stage stage = values_stage(chain, op, STAGE_REDUCE);
    stage.reduce = op->reduce;
    stage.line_length = op->reduce.group;
    stage.lines =
        arrays_of(chain, part, templates) * (axes_product(stage.size) / stage.line_length);
    return stage;
}

const struct op_type crop_op = {
    .name = "crop", .lower = lower_crop, .describe = describe_crop, .run = op_run_stage
};
const struct op_type average_op = {
    .name = "average", .lower = lower_average, .describe = describe_average, .run = op_run_stage
};
