#include "gpu/engine/broadcast.h"

#include <string.h>

/* The broadcast shape. Each array has strides for it, of 0 where it repeats. The output is last. */
struct space {
    uint32_t rank, reduced_axes;
    uint64_t shape[SPEC_MAX_RANK];
    int64_t strides[EXPRESSION_MOST_OPERANDS + 1][SPEC_MAX_RANK];
};
#define OUTPUT EXPRESSION_MOST_OPERANDS

/* Shapes are aligned at their ends. */
static uint64_t size_at(const struct view *view, uint32_t rank, uint32_t dim)
{
    return dim + view->rank < rank ? 1 : view->shape[dim + view->rank - rank];
}

static void set_strides(struct space *space, unsigned array, const struct view *view)
{
    const struct view repeated = view_broadcast(view, space->shape, space->rank);
    memcpy(space->strides[array], repeated.strides, sizeof repeated.strides);
}

/* Without a reduction the output sets the shape, and the operands must fit it. */
static int find_space(const struct expression_order *order, struct space *space,
                      struct fault *fault)
{
    const struct view *output = &order->output.view;
    *space = (struct space){ .rank = order->reduce ? 1 : output->rank };
    for (unsigned i = 0; i < EXPRESSION_MOST_OPERANDS; i++)
        space->rank = (uint32_t)larger(space->rank, order->arrays[i].view.rank);
    for (uint32_t dim = 0; dim < space->rank; dim++)
        space->shape[dim] = order->reduce ? 1 : size_at(output, space->rank, dim);
    for (unsigned i = 0; i < EXPRESSION_MOST_OPERANDS; i++) {
        const struct view *view = &order->arrays[i].view;
        for (uint32_t dim = 0; dim < space->rank; dim++) {
            uint64_t size = size_at(view, space->rank, dim);
            if (order->reduce && space->shape[dim] == 1)
                space->shape[dim] = size;
            if (size != 1 && size != space->shape[dim])
                return fault_set(fault, FAULT_INVALID,
                                 "operands: %c has shape %s, which does not broadcast %s %s",
                                 'a' + i, shape_text(view->shape, view->rank).text,
                                 order->reduce ? "with" : "to the output's",
                                 shape_text(space->shape, space->rank).text);
        }
        set_strides(space, i, view);
    }
    uint64_t bytes;
    return spec_array_bytes("operands", DTYPE_U8, space->shape, space->rank, &bytes, fault);
}

static int find_reduced_axes(const struct expression_order *order, struct space *space,
                             struct fault *fault)
{
    int32_t rank = (int32_t)space->rank;
    if (reduce_has(order->reduce, GIVES_TWO_LAYERS))
        return fault_set(fault, FAULT_INVALID, "reduce: an expression takes sum, mean, max or min");
    if (order->expression->terms[order->expression->term_count - 1].gives_complex &&
        reduce_has(order->reduce, COMPARES))
        return fault_set(fault, FAULT_INVALID, "reduce: %s takes no complex values",
                         reduce_names[order->reduce]);
    uint32_t dtype = order->output.view.dtype;
    if (!dtype_is_computed(dtype) && !(dtype == DTYPE_U8 && reduce_has(order->reduce, COMPARES)))
        return fault_set(fault, FAULT_INVALID, "device_output: an array of %s takes no %s",
                         dtype_names[dtype], reduce_names[order->reduce]);
    space->reduced_axes = order->axis_count ? 0 : (1U << rank) - 1;
    for (const int32_t *axis = order->axes; axis < order->axes + order->axis_count; axis++) {
        if (*axis < -rank || *axis >= rank)
            return fault_set(fault, FAULT_INVALID, "axes: %d is out of range for the shape %s",
                             *axis, shape_text(space->shape, space->rank).text);
        uint32_t bit = 1U << (*axis + rank) % rank;
        if (space->reduced_axes & bit)
            return fault_set(fault, FAULT_INVALID, "axes: axis %d is repeated", *axis);
        space->reduced_axes |= bit;
    }
    return 0;
}

/* Pairs the output's dimensions with the kept ones, passing over sizes of 1 on both sides. */
static int place_reduced_output(const struct view *output, struct space *space, struct fault *fault)
{
    uint64_t kept[SPEC_MAX_RANK] = { 1 };
    uint32_t count = 0, own = 0;
    bool fits = true;
    for (uint32_t dim = 0; dim <= space->rank; dim++) {
        while (own < output->rank && output->shape[own] == 1)
            own++;
        if (dim == space->rank || space->shape[dim] == 1 || space->reduced_axes >> dim & 1)
            continue;
        kept[count++] = space->shape[dim];
        fits &= own < output->rank && output->shape[own] == space->shape[dim];
        if (fits)
            space->strides[OUTPUT][dim] = output->strides[own++];
    }
    if (fits && own == output->rank)
        return 0;
    return fault_set(fault, FAULT_INVALID, "device_output: has shape %s, and the result %s",
                     shape_text(output->shape, output->rank).text,
                     shape_text(kept, count ? count : 1).text);
}

static struct evaluated_array *array_at(struct evaluation *evaluation, unsigned array)
{
    return array == OUTPUT ? &evaluation->output : &evaluation->arrays[array];
}

/* Whether this dimension and the evaluation's last one are contiguous in every array. */
static bool continues(const struct space *space, uint32_t dim, struct evaluation *evaluation)
{
    for (unsigned i = 0; i <= OUTPUT; i++)
        if (array_at(evaluation, i)->strides[evaluation->rank - 1] !=
            space->strides[i][dim] * (int64_t)space->shape[dim])
            return false;
    return true;
}

/* Appends the kept or the reduced dimensions, as few as can be. Returns their elements. */
static uint64_t add_group(const struct space *space, bool is_reduced, struct evaluation *evaluation)
{
    uint64_t elements = 1;
    evaluation->shape[evaluation->rank++] = 1;
    for (uint32_t dim = 0; dim < space->rank; dim++) {
        if (space->shape[dim] == 1 || (space->reduced_axes >> dim & 1) != is_reduced)
            continue;
        if (elements != 1 && !continues(space, dim, evaluation))
            evaluation->shape[evaluation->rank++] = 1;
        evaluation->shape[evaluation->rank - 1] *= space->shape[dim];
        for (unsigned i = 0; i <= OUTPUT; i++)
            array_at(evaluation, i)->strides[evaluation->rank - 1] = space->strides[i][dim];
        elements *= space->shape[dim];
    }
    return elements;
}

static bool is_innermost_reduced(const struct space *space)
{
    uint32_t dim = space->rank - 1;
    while (dim > 0 && space->shape[dim] == 1)
        dim--;
    return space->reduced_axes >> dim & 1;
}

int broadcast(const struct expression_order *order, struct evaluation *evaluation,
              struct fault *fault)
{
    struct space space;
    if (order->axis_count && !order->reduce)
        return fault_set(fault, FAULT_INVALID, "axes: needs reduce");
    if (find_space(order, &space, fault) ||
        (order->reduce && (find_reduced_axes(order, &space, fault) ||
                           place_reduced_output(&order->output.view, &space, fault))))
        return fault->code;
    if (!order->reduce)
        set_strides(&space, OUTPUT, &order->output.view);
    *evaluation = (struct evaluation){ .reduce = order->reduce, .expression = *order->expression };
    add_group(&space, false, evaluation);
    evaluation->kept_rank = evaluation->rank;
    evaluation->reduced_size = add_group(&space, true, evaluation);
    evaluation->is_along_reduced = evaluation->reduced_size && is_innermost_reduced(&space);
    if (evaluation->reduced_size == 0 && reduce_has(order->reduce, COMPARES))
        return fault_set(fault, FAULT_INVALID, "reduce: there is no %s of no elements",
                         reduce_names[order->reduce]);
    for (unsigned i = 0; i <= OUTPUT; i++) {
        const struct device_view *given = i == OUTPUT ? &order->output : &order->arrays[i];
        const struct device_operand operand = { .memory = given->memory, .view = given->view };
        array_at(evaluation, i)->dtype = given->view.dtype;
        array_at(evaluation, i)->memory = given->memory ? device_operand_address(&operand) : NULL;
    }
    return 0;
}
