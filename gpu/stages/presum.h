/* Presum: the windowed sum over a filter bank's taps, where they are too many for one thread to go
 * through. An item is one point of one frame, and the target is [transform][point]. */
#ifndef GPU_STAGES_PRESUM_H
#define GPU_STAGES_PRESUM_H

#include "gpu/stages/fold.h"
#include "gpu/stages/load.h"

STAGE_FUNCTION struct partial presum_merge(const struct stage *stage, struct partial a,
                                           struct partial b)
{
    return partial_of(a.first + b.first, a.second + b.second);
}

STAGE_FUNCTION struct partial presum_fold(const struct stage *stage, uint64_t item,
                                          struct fold_range range, uint32_t dtype)
{
    uint32_t point = (uint32_t)take_digit(&item, stage->size[2]);
    struct load_line line = load_locate(stage, item);
    struct partial sum = partial_of(0, 0);
    for (uint32_t tap = (uint32_t)range.begin; tap < range.end; tap++) {
        struct load_read fetched = load_fetch(stage, &line, point, tap, dtype);
        element term = load_add(stage, &line, point, tap, dtype, fetched, element_of(0, 0));
        sum = partial_of(sum.first + term.re, sum.second + term.im);
    }
    return partial_of(sum.first * line.weight, sum.second * line.weight);
}

STAGE_FUNCTION void presum_finish(const struct stage *stage, uint64_t item, struct partial sum)
{
    element_write(stage->target, item, stage->target_dtype,
                  element_of((real)sum.first, (real)sum.second));
}

#endif
