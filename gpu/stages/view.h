/* Finding a transform in the client's array. */
#ifndef GPU_STAGES_VIEW_H
#define GPU_STAGES_VIEW_H

#include "gpu/stages/element.h"

/* A line of the client's array, of which only `count` points from `begin` exist. */
struct run {
    uint64_t start;
    uint32_t begin, count;
};

/* `points` is the most that a line has. */
STAGE_FUNCTION struct run view_transform(const struct stage_view *view, uint64_t transform,
                                         uint64_t points)
{
    struct run run = { 0, 0, (uint32_t)points };
    if (view->hop) {
        uint64_t index = transform;
        take_digit(&index, view->channels);
        int64_t first = view->origin + (int64_t)(take_digit(&index, view->steps) * view->hop);
        int64_t begin = first < 0 ? -first : 0, end = (int64_t)view->length - first;
        end = end < (int64_t)points ? end : (int64_t)points;
        run.start = (uint64_t)view->origin * view->stride[2];
        run.begin = (uint32_t)begin;
        run.count = end > begin ? (uint32_t)(end - begin) : 0;
    }
    for (uint32_t dim = view->batch_rank - 1; dim > 0; dim--)
        run.start += take_digit(&transform, view->batch_extent[dim]) * view->batch_stride[dim];
    run.start += transform * view->batch_stride[0];
    return run;
}

STAGE_FUNCTION bool view_has_line(const struct stage_view *view, uint64_t outer, uint64_t middle)
{
    return outer < view->extent[0] && middle < view->extent[1];
}

STAGE_FUNCTION struct run view_line(const struct stage_view *view, struct run transform,
                                    uint64_t outer, uint64_t middle)
{
    struct run line = { transform.start + outer * view->stride[0] + middle * view->stride[1],
                        transform.begin, view_has_line(view, outer, middle) ? transform.count : 0 };
    return line;
}

STAGE_FUNCTION bool run_has(struct run run, uint32_t point)
{
    return point - run.begin < run.count;
}

#endif
