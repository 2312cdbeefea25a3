/* Reduce: over the steps of each row, for each element. Sums are kept in double precision. A
 * partial result is a complex sum, or a real sum and the greatest value (of the negatives, for a
 * minimum). */
#ifndef GPU_STAGES_REDUCE_H
#define GPU_STAGES_REDUCE_H

#include "gpu/stages/fold.h"
#include "protocol/spec.h"

struct reduce_row {
    uint64_t plane, element, first_step, steps;
};

STAGE_FUNCTION struct reduce_row reduce_locate(const struct stage_reduce *reduce, uint64_t item)
{
    struct reduce_row row;
    row.element = take_digit(&item, reduce->width);
    row.first_step = take_digit(&item, reduce->rows) * reduce->group;
    row.plane = item;
    row.steps = reduce->steps - row.first_step;
    row.steps = row.steps < reduce->group ? row.steps : reduce->group;
    return row;
}

/* Like NumPy's, it keeps a NaN. */
#define GREATER(a, b) ((b) > (a) || isnan(b) ? (b) : (a))

STAGE_FUNCTION struct partial reduce_merge(const struct stage *stage, struct partial a,
                                           struct partial b)
{
    return partial_of(a.first + b.first, stage->value == VALUE_COMPLEX
                                             ? a.second + b.second
                                             : GREATER(a.second, b.second));
}

STAGE_FUNCTION struct partial reduce_steps(const struct stage *stage, uint64_t index,
                                           uint64_t count, uint32_t dtype, uint32_t value)
{
    double sum = 0, imaginary_sum = 0;
    real greatest = -INFINITY, sign = stage->reduce.kind == REDUCE_MIN ? -1 : 1;
    STAGE_UNROLL
    for (uint64_t step = 0; step < count; step++) {
        element read = element_read(stage->source, index + step * stage->reduce.width, dtype);
        element taken = element_value(stage, read, value);
        sum += taken.re;
        imaginary_sum += taken.im;
        greatest = GREATER(greatest, sign * taken.re);
    }
    return partial_of(sum, value == VALUE_COMPLEX ? imaginary_sum : greatest);
}

/* Neighbouring items lie side by side, so this fold has one lane. */
STAGE_FUNCTION struct partial reduce_fold(const struct stage *stage, uint64_t item,
                                          struct fold_range range, uint32_t dtype)
{
    const struct stage_reduce *reduce = &stage->reduce;
    struct reduce_row row = reduce_locate(reduce, item);
    uint64_t end = range.end < row.steps ? range.end : row.steps;
    uint64_t count = end > range.begin ? end - range.begin : 0;
    uint64_t index =
        (row.plane * reduce->steps + row.first_step + range.begin) * reduce->width + row.element;
    switch (stage->value) {
    case VALUE_COMPLEX:
        return reduce_steps(stage, index, count, dtype, VALUE_COMPLEX);
    case VALUE_REAL:
        return reduce_steps(stage, index, count, dtype, VALUE_REAL);
    case VALUE_MAGNITUDE:
        return reduce_steps(stage, index, count, dtype, VALUE_MAGNITUDE);
    default:
        return reduce_steps(stage, index, count, dtype, VALUE_POWER);
    }
}

STAGE_FUNCTION void reduce_finish(const struct stage *stage, uint64_t item, struct partial partial)
{
    const struct stage_reduce *reduce = &stage->reduce;
    if (reduce->earlier_steps)
        partial = reduce_merge(stage, reduce->open[item], partial);
    if (!reduce->closes) {
        reduce->open[item] = partial;
        return;
    }
    uint64_t steps = reduce->earlier_steps + reduce_locate(reduce, item).steps;
    double divisor = reduce->kind == REDUCE_SUM ? 1 : (double)steps;
    element result = element_of((real)(partial.first / divisor), (real)(partial.second / divisor));
    if (reduce->kind == REDUCE_MAX || reduce->kind == REDUCE_MIN)
        result.re = (real)(reduce->kind == REDUCE_MIN ? -partial.second : partial.second);
    element_write(stage->target, item, stage->target_dtype, result);
    if (reduce->kind == REDUCE_MEAN_MAX)
        ((real *)stage->target)[stage->lines + item] = (real)partial.second;
}

#endif
