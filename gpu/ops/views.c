#include "gpu/ops/views.h"

#include <string.h>

#include "protocol/common/sizes.h"

struct stage stage_on(const struct chain *chain, const struct chain_side *side,
                      enum stage_kind kind)
{
    return (struct stage){
        .kind = kind,
        .is_double = chain->fft.is_double,
        .source_dtype = side->fft_dtype,
        .target_dtype = side->fft_dtype,
        .size = { side->fft_size[0], side->fft_size[1], side->fft_size[2] },
        .real_length = chain->real_length,
    };
}

struct stage stage_dense_load(const struct chain *chain, const struct chain_side *side,
                              uint64_t points, uint64_t transforms)
{
    struct stage stage = stage_on(chain, side, STAGE_LOAD);
    stage.load = (struct stage_load){ .gain = 1, .taps = 1 };
    stage.view = (struct stage_view){ .extent = { 1, 1, points }, .stride[LAST_AXIS] = 1 };
    view_add_batch(&stage.view, transforms, points);
    stage_set_lines(&stage, transforms, stage.size);
    return stage;
}

struct stage_mix mix_of_part(const struct chain *chain, const struct chain_op *op, struct part part)
{
    const struct slide *slide = &chain->input.slide;
    struct stage_mix mix = { .sign = -1,
                             .per_tuning = op->samples.per_tuning * part_transforms(part),
                             .steps = part.steps,
                             .channels = part.channels,
                             .stride = 1,
                             .corrects_phase = op->samples.corrects_phase };
    if (chain->input.slides) {
        mix.origin = chain->origin + part.step * slide->hop - (uint64_t)slide->lead;
        mix.hop = slide->hop;
    }
    return mix;
}

void stage_set_lines(struct stage *stage, uint64_t transforms, const uint64_t *written)
{
    stage->view.batch_rank = (uint32_t)larger(stage->view.batch_rank, 1);
    stage->lines = transforms * written[0] * written[1];
    stage->line_length = written[LAST_AXIS];
}

void view_add_batch(struct stage_view *view, uint64_t extent, uint64_t stride)
{
    if (extent == 1)
        return;
    size_t bytes = view->batch_rank++ * sizeof extent;
    memmove(view->batch_extent + 1, view->batch_extent, bytes);
    memmove(view->batch_stride + 1, view->batch_stride, bytes);
    view->batch_extent[0] = extent;
    view->batch_stride[0] = stride;
}

uint64_t view_plane(struct stage_view *view, const struct chain *chain,
                    const struct chain_side *side, struct part part)
{
    struct reach reach = chain_reach(side, part);
    uint64_t stride = 1, inner_channels = 1, unit = 1, step_stride = 0;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        view->extent[axis] = 1;
    for (uint32_t dim = chain->rank - 1; dim > 0; dim--) {
        if (dim == chain->step_dim) {
            step_stride = side->slide.hop * unit;
            stride = reach.count * unit;
            continue;
        }
        uint64_t count = side->shape[dim];
        if (chain->role[dim] == CHAIN_BATCH) {
            count = part_channel_span(part, inner_channels, side->shape[dim]).count;
            inner_channels *= side->shape[dim];
            view_add_batch(view, count, stride);
        } else {
            view->extent[chain->role[dim]] = count;
            view->stride[chain->role[dim]] = stride;
        }
        stride *= count;
        if (!side->slides || chain->role[dim] == CHAIN_BATCH)
            unit *= count;
    }
    view_add_batch(view, part.steps, step_stride);
    if (side->slides) {
        view->hop = side->slide.hop;
        view->channels = part.channels;
        view->steps = part.steps;
        view->length = reach.count;
        view->origin = reach.origin;
    }
    return stride;
}
