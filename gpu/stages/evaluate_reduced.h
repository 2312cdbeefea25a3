/* Reducing an expression's values. A partial result is a complex sum, or an extreme and 0. */
#ifndef GPU_STAGES_EVALUATE_REDUCED_H
#define GPU_STAGES_EVALUATE_REDUCED_H

#include "gpu/stages/evaluate.h"

STAGE_FUNCTION struct partial reduced_start(const struct evaluation *pass)
{
    return partial_of(pass->reduce == REDUCE_MAX   ? -INFINITY
                      : pass->reduce == REDUCE_MIN ? INFINITY
                                                   : 0,
                      0);
}

STAGE_FUNCTION struct partial reduced_merge(const struct evaluation *pass, struct partial a,
                                            struct partial b)
{
    if (pass->reduce != REDUCE_MAX && pass->reduce != REDUCE_MIN)
        return partial_of(a.first + b.first, a.second + b.second);
    bool stays = pass->reduce == REDUCE_MAX ? a.first >= b.first : a.first <= b.first;
    return partial_of(stays || isnan(a.first) ? a.first : b.first, 0);
}

/* Takes all that the pass has for the result with this index. */
STAGE_FUNCTION void reduced_finish(const struct evaluation *pass, uint64_t index,
                                   struct partial result)
{
    if (pass->reduced.first > 0)
        result = reduced_merge(pass, *pass->open, result);
    if (pass->reduced.first + pass->reduced.count < pass->reduced_size) {
        *pass->open = result;
        return;
    }
    if (pass->reduce == REDUCE_MEAN)
        result = partial_of(result.first / (double)pass->reduced_size,
                            result.second / (double)pass->reduced_size);
    write_sum(&pass->output, kept_offset(pass, &pass->output, index), result.first, result.second);
}

STAGE_FUNCTION void reduced_put(const struct evaluation *pass, uint64_t index, uint64_t slice,
                                struct partial result)
{
    if (pass->slices == 1)
        reduced_finish(pass, index, result);
    else
        pass->partials[(index - pass->kept.first) * pass->slices + slice] = result;
}

/* One lane's share of a slice of a unit. If the vectors run along the reduced elements, the caller
 * merges what its lanes return and puts that. Otherwise this puts the results itself. */
STAGE_FUNCTION struct partial reduced_slice(const struct evaluation *pass, uint64_t unit,
                                            uint64_t slice, uint32_t lane, bool has_complex)
{
    struct vector vector = { pass->kept.first + unit, 0, VECTOR_WIDTH };
    struct partial sums[VECTOR_WIDTH], total = reduced_start(pass);
    FOR_VECTOR sums[k] = total;
    if (!pass->is_along_reduced)
        vector.count = tile_vector(pass, pass->kept, unit, lane, &vector.kept);
    for (uint64_t turn = slice; turn < pass->turns; turn += pass->slices) {
        vector.reduced = pass->reduced.first + turn;
        if (pass->is_along_reduced)
            vector.count = tile_vector(pass, pass->reduced, turn, lane, &vector.reduced);
        if (vector.count == 0)
            continue;
        element values[VECTOR_WIDTH];
        evaluate_vector(pass, vector, has_complex, true, values);
        FOR_VECTOR if (k < vector.count) sums[k] =
            reduced_merge(pass, sums[k], partial_of(values[k].re, values[k].im));
    }
    if (pass->is_along_reduced) {
        vector.count = VECTOR_WIDTH;
        FOR_VECTOR total = reduced_merge(pass, total, sums[k]);
    } else {
        FOR_VECTOR if (k < vector.count)
            reduced_put(pass, vector.kept + (uint64_t)k * pass->lanes, slice, sums[k]);
    }
    return total;
}

/* Merges every so many of the partial results of the pass's result number `item`. */
STAGE_FUNCTION struct partial reduced_merge_slices(const struct evaluation *pass, uint64_t item,
                                                   uint32_t lane, uint32_t lanes)
{
    struct partial total = reduced_start(pass);
    STAGE_UNROLL
    for (uint64_t slice = lane; slice < pass->slices; slice += lanes)
        total = reduced_merge(pass, total, pass->partials[item * pass->slices + slice]);
    return total;
}

#endif
