/* The mean of each transform's samples, with the zeros that pad a signal's ends. */
#ifndef GPU_STAGES_MEAN_H
#define GPU_STAGES_MEAN_H

#include "gpu/stages/fold.h"
#include "gpu/stages/sample.h"
#include "gpu/stages/view.h"

#define MEAN_READS 8

STAGE_FUNCTION struct partial mean_merge(const struct stage *stage, struct partial a,
                                         struct partial b)
{
    return partial_of(a.first + b.first, a.second + b.second);
}

/* All reads come before their first use, so that they are under way together. */
STAGE_FUNCTION struct partial mean_add(const struct stage *stage, uint64_t start, uint32_t first,
                                       uint32_t step, uint32_t end, uint32_t dtype,
                                       struct partial sum)
{
    sample reads[MEAN_READS];
    STAGE_UNROLL
    for (uint32_t k = 0; k < MEAN_READS; k++) {
        uint32_t i = first + k * step < end ? first + k * step : first;
        reads[k] = sample_read(stage->source, start + i * stage->view.stride[2], dtype);
    }
    STAGE_UNROLL
    for (uint32_t k = 0; k < MEAN_READS; k++) {
        element value = sample_convert(&stage->load, reads[k], dtype);
        if (first + k * step < end)
            sum = partial_of(sum.first + value.re, sum.second + value.im);
    }
    return sum;
}

STAGE_FUNCTION struct partial mean_fold(const struct stage *stage, uint64_t item,
                                        struct fold_range range, uint32_t dtype)
{
    const struct stage_view *view = &stage->view;
    uint64_t points = view->extent[2] * stage->load.taps;
    struct run transform = view_transform(view, item, points);
    struct partial sum = partial_of(0, 0);
    for (struct fold_line line = fold_first_line(range, points); line.begin < line.end;
         line = fold_next_line(range, points, line)) {
        uint64_t outer = line.index, middle = take_digit(&outer, view->extent[1]);
        struct run run = view_line(view, transform, outer, middle);
        uint64_t begin = line.begin > run.begin ? line.begin : run.begin;
        uint64_t end =
            line.end < (uint64_t)run.begin + run.count ? line.end : run.begin + run.count;
        for (uint64_t i = begin + range.lane; i < end; i += (uint64_t)MEAN_READS * range.lanes)
            sum = mean_add(stage, run.start, (uint32_t)i, range.lanes, (uint32_t)end, dtype, sum);
    }
    return sum;
}

STAGE_FUNCTION void mean_finish(const struct stage *stage, uint64_t item, struct partial sum)
{
    double count = (double)stage->line_length;
    ((element *)stage->target)[item] =
        element_of((real)(sum.first / count), (real)(sum.second / count));
}

#endif
