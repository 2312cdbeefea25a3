/* Reduce: over the steps of each row, for each element. Sums are kept in double precision. A
 * partial result is a complex sum, or a real sum and the greatest value (of the negatives, for a
 * minimum).
 *
 * A power can leave the range of the job's type though its root does not, so the result is that
 * root, which the store squares. Partial results hold powers of single precision as they are, and
 * the roots of those of double precision. */
#ifndef GPU_STAGES_REDUCE_H
#define GPU_STAGES_REDUCE_H

#include "gpu/stages/fold.h"
#include "protocol/spec.h"

struct reduce_row {
    uint64_t element, first_term, steps;
};

STAGE_FUNCTION struct reduce_row reduce_locate(const struct stage_reduce *reduce, uint64_t item)
{
    struct reduce_row row;
    row.element = take_digit(&item, reduce->width);
    uint64_t number = take_digit(&item, reduce->rows);
    row.first_term = item * reduce->plane_pitch + number * reduce->row_pitch;
    row.steps = reduce->steps - number * reduce->group;
    row.steps = row.steps < reduce->group ? row.steps : reduce->group;
    return row;
}

/* Like NumPy's, it keeps a NaN. */
#define GREATER(a, b) ((b) > (a) || isnan(b) ? (b) : (a))

STAGE_FUNCTION double reduce_add(double a, double b, uint32_t value)
{
    return STAGE_DOUBLE && value == VALUE_POWER && !isnan(a + b) ? hypot(a, b) : a + b;
}

STAGE_FUNCTION struct partial reduce_merge(const struct stage *stage, struct partial a,
                                           struct partial b)
{
    return partial_of(reduce_add(a.first, b.first, stage->value),
                      stage->value == VALUE_COMPLEX ? a.second + b.second
                                                    : GREATER(a.second, b.second));
}

STAGE_FUNCTION real reduce_sign(const struct stage *stage)
{
    return stage->reduce.kind == REDUCE_MIN ? -1 : 1;
}

STAGE_RARE_FUNCTION struct partial reduce_extreme_powers(const struct stage *stage, uint64_t index,
                                                         uint64_t count, uint32_t dtype)
{
    struct partial all = partial_of(0, -INFINITY);
    for (uint64_t step = 0; step < count; step++) {
        element read = element_read(stage->source, index + step * stage->reduce.width, dtype);
        double re = read.re, im = read.im, power = STAGE_DOUBLE ? hypot(re, im) : re * re + im * im;
        all = reduce_merge(stage, all, partial_of(power, reduce_sign(stage) * power));
    }
    return all;
}

STAGE_FUNCTION struct partial reduce_steps(const struct stage *stage, uint64_t index,
                                           uint64_t count, uint32_t dtype, uint32_t value)
{
    double sum = 0, imaginary_sum = 0;
    real greatest = -INFINITY, sign = reduce_sign(stage);
    STAGE_UNROLL
    for (uint64_t step = 0; step < count; step++) {
        element read = element_read(stage->source, index + step * stage->reduce.width, dtype);
        element taken = element_value(read, value);
        sum += taken.re;
        imaginary_sum += taken.im;
        greatest = GREATER(greatest, sign * taken.re);
    }
    if (value == VALUE_POWER && !(power_is_in_range(REAL_MATH(fabs)(greatest)) && isfinite(sum)))
        return reduce_extreme_powers(stage, index, count, dtype);
    if (value == VALUE_POWER && STAGE_DOUBLE)
        return partial_of(sqrt(sum), sign * sqrt((double)(sign * greatest)));
    return partial_of(sum, value == VALUE_COMPLEX ? imaginary_sum : greatest);
}

/* Neighbouring items lie side by side, so this fold has one lane. */
STAGE_FUNCTION struct partial reduce_fold(const struct stage *stage, uint64_t item,
                                          struct fold_range range, uint32_t dtype)
{
    const struct stage_reduce *reduce = &stage->reduce;
    struct reduce_row row = reduce_locate(reduce, item);
    uint64_t terms = (row.steps + (1U << reduce->slice_shift) - 1) >> reduce->slice_shift;
    uint64_t end = range.end < terms ? range.end : terms;
    uint64_t count = end > range.begin ? end - range.begin : 0;
    uint64_t index = (row.first_term + range.begin) * reduce->width + row.element;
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

/* What the target gets for a partial result's `total` over `divisor`. */
STAGE_FUNCTION real reduce_result(const struct stage *stage, double total, double divisor)
{
    if (stage->value != VALUE_POWER)
        return (real)(total / divisor * stage->amplitude);
    return (real)((STAGE_DOUBLE ? total / sqrt(divisor) : sqrt(total / divisor)) *
                  stage->amplitude);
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
    bool is_extremum = reduce->kind == REDUCE_MAX || reduce->kind == REDUCE_MIN;
    element result = element_of(
        is_extremum ? reduce_result(stage, reduce_sign(stage) * partial.second, 1)
                    : reduce_result(stage, partial.first, divisor),
        stage->value == VALUE_COMPLEX ? reduce_result(stage, partial.second, divisor) : 0);
    element_write(stage->target, item, stage->target_dtype, result);
    if (reduce->kind == REDUCE_MEAN_MAX)
        ((real *)stage->target)[stage->lines + item] = reduce_result(stage, partial.second, 1);
}

#endif
