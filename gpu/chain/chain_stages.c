#include "gpu/chain/chain_stages.h"

#include <string.h>

#include "protocol/common/sizes.h"

#define LAST_AXIS (STAGE_AXES - 1)
/* A thread takes a slice of a reduction or a presum, and a warp one of the other folds. */
#define LEAST_THREAD_SLICE 32
#define LEAST_WARP_SLICE 2048
#define MOST_THREAD_SLICES MIB
#define MOST_WARP_SLICES (32 * KIB)

static uint64_t product(const uint64_t *sizes)
{
    return sizes[0] * sizes[1] * sizes[2];
}

/* Dimensions are added from the innermost, and leave out those that have no choice. */
static void add_batch_dim(struct stage_view *view, uint64_t extent, uint64_t stride)
{
    if (extent == 1)
        return;
    size_t bytes = view->batch_rank++ * sizeof extent;
    memmove(view->batch_extent + 1, view->batch_extent, bytes);
    memmove(view->batch_stride + 1, view->batch_stride, bytes);
    view->batch_extent[0] = extent;
    view->batch_stride[0] = stride;
}

/* Returns the elements of one layer of a plane. The planes are left to the caller. */
static uint64_t view_plane(struct stage_view *view, const struct chain *chain,
                           const struct chain_side *side, struct part part)
{
    struct reach reach = chain_reach(side, part);
    uint64_t stride = 1, inner_channels = 1, unit = 1;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        view->extent[axis] = 1;
    for (uint32_t dim = chain->rank - 1; dim > 0; dim--) {
        if (dim == chain->step_dim) {
            add_batch_dim(view, part.steps, side->slide.hop * unit);
            stride = reach.count * unit;
            continue;
        }
        uint64_t count = side->shape[dim];
        if (chain->role[dim] == CHAIN_BATCH) {
            count = part_channel_span(part, inner_channels, side->shape[dim]).count;
            inner_channels *= side->shape[dim];
            add_batch_dim(view, count, stride);
        } else {
            view->extent[chain->role[dim]] = count;
            view->stride[chain->role[dim]] = stride;
        }
        stride *= count;
        if (!side->slides || chain->role[dim] == CHAIN_BATCH)
            unit *= count;
    }
    if (side->slides) {
        view->hop = side->slide.hop;
        view->channels = part.channels;
        view->steps = part.steps;
        view->length = reach.count;
        view->origin = reach.origin;
    }
    return stride;
}

static struct stage stage_on(const struct chain *chain, const struct chain_side *side,
                             enum stage_kind kind)
{
    return (struct stage){
        .kind = kind,
        .is_double = chain->fft.is_double,
        .source_dtype = side->fft_dtype,
        .target_dtype = side->fft_dtype,
        .size = { side->fft_size[0], side->fft_size[1], side->fft_size[2] },
        .real_length = chain->real_length,
        .value = chain->value,
        .amplitude = chain->amplitude,
    };
}

static void set_lines(struct stage *stage, uint64_t transforms, const uint64_t *written)
{
    stage->view.batch_rank = (uint32_t)larger(stage->view.batch_rank, 1);
    stage->lines = transforms * written[0] * written[1];
    stage->line_length = written[LAST_AXIS];
}

/* A stage that reads the client's samples. */
static struct stage stage_on_samples(const struct chain *chain, struct part part,
                                     enum stage_kind kind)
{
    struct stage stage = stage_on(chain, &chain->input, kind);
    stage.source_dtype = chain->input.dtype;
    stage.load = chain->load;
    add_batch_dim(&stage.view, part.planes, view_plane(&stage.view, chain, &chain->input, part));
    stage.view.extent[LAST_AXIS] /= chain->load.taps;
    set_lines(&stage, part_transforms(part), stage.size);
    return stage;
}

struct stage chain_mean_stage(const struct chain *chain, struct part part)
{
    struct stage stage = stage_on_samples(chain, part, STAGE_MEAN);
    stage.lines = part_transforms(part);
    stage.line_length = chain_taken(chain);
    return stage;
}

struct stage chain_presum_stage(const struct chain *chain, struct part part)
{
    struct stage stage = stage_on_samples(chain, part, STAGE_PRESUM);
    stage.size[LAST_AXIS] = stage.view.extent[LAST_AXIS];
    stage.load.turn[LAST_AXIS] = stage.load.skip[LAST_AXIS] = 0;
    stage.lines = part_transforms(part) * stage.size[LAST_AXIS];
    stage.line_length = chain->load.taps;
    return stage;
}

/* What is left to do after a presum: padding, cropping and shifting its dense frames. */
static struct stage load_presums(const struct chain *chain, struct part part)
{
    struct stage stage = stage_on(chain, &chain->input, STAGE_LOAD);
    uint64_t frame = chain_taken(chain) / chain->load.taps;
    stage.load = (struct stage_load){ .gain = 1, .taps = 1 };
    stage.load.turn[LAST_AXIS] = chain->load.turn[LAST_AXIS];
    stage.load.skip[LAST_AXIS] = chain->load.skip[LAST_AXIS];
    stage.view = (struct stage_view){ .extent = { 1, 1, frame }, .stride[LAST_AXIS] = 1 };
    add_batch_dim(&stage.view, part_transforms(part), frame);
    set_lines(&stage, part_transforms(part), stage.size);
    return stage;
}

struct stage chain_load_stage(const struct chain *chain, struct part part)
{
    if (chain->presums)
        return load_presums(chain, part);
    return stage_on_samples(chain, part, chain->unfolds ? STAGE_UNFOLD : STAGE_LOAD);
}

struct stage chain_filter_stage(const struct chain *chain, uint64_t templates)
{
    const struct chain_filter *filter = &chain->filter;
    struct stage stage = stage_on(chain, &chain->input, STAGE_LOAD);
    stage.source_dtype = filter->dtype;
    stage.load = (struct stage_load){ .gain = 1, .taps = 1 };
    memcpy(stage.view.extent, filter->extent, sizeof filter->extent);
    memcpy(stage.view.stride, filter->stride, sizeof filter->stride);
    add_batch_dim(&stage.view, templates, product(filter->extent));
    set_lines(&stage, templates, stage.size);
    return stage;
}

struct stage chain_multiply_stage(const struct chain *chain, struct part part, uint64_t templates)
{
    struct stage stage = stage_on(chain, &chain->input, STAGE_MULTIPLY);
    stage.source_dtype = stage.target_dtype = dtype_of(true, chain->fft.is_double);
    if (chain->fft.kind == FFT_FROM_REAL)
        stage.size[LAST_AXIS] = stage.size[LAST_AXIS] / 2 + 1;
    stage.multiply = (struct stage_multiply){ .transforms = part_transforms(part),
                                              .conjugates = chain->filter.conjugates,
                                              .whitens = chain->filter.whitens };
    set_lines(&stage, templates * stage.multiply.transforms, stage.size);
    return stage;
}

uint64_t chain_reduce_width(const struct chain *chain, uint64_t channels)
{
    return channels * product(chain->output.fft_size);
}

static uint32_t value_dtype(const struct chain *chain)
{
    return dtype_of(chain->value == VALUE_COMPLEX, chain->fft.is_double);
}

struct stage chain_reduce_stage(const struct chain *chain, struct part part, uint64_t templates)
{
    struct stage stage = stage_on(chain, &chain->output, STAGE_REDUCE);
    uint64_t rows = chain_rows(chain, part).steps, group = chain->reduce.group;
    stage.target_dtype = value_dtype(chain);
    stage.reduce = (struct stage_reduce){
        .kind = chain->reduce.kind,
        .steps = part.steps,
        .rows = larger(rows, 1),
        .group = group,
        .width = chain_reduce_width(chain, part.channels),
        .earlier_steps = (chain->reduce.open_steps + part.step) % group,
        .closes = rows > 0,
    };
    stage.lines = templates * part.planes * stage.reduce.rows * stage.reduce.width;
    stage.line_length = smaller(part.steps, group);
    return stage;
}

struct stage chain_store_stage(const struct chain *chain, struct part part, uint64_t templates,
                               uint64_t *layer_bytes)
{
    struct stage stage =
        stage_on(chain, &chain->output, chain->finds_peak ? STAGE_PEAK : STAGE_STORE);
    struct part rows = chain_rows(chain, part);
    stage.target_dtype = value_dtype(chain);
    stage.store = chain->store;
    if (chain->reduce.kind) {
        stage.source_dtype = stage.target_dtype;
        stage.value = chain->value == VALUE_COMPLEX ? VALUE_COMPLEX : VALUE_REAL;
        stage.amplitude = 1;
    }
    uint64_t layer = view_plane(&stage.view, chain, &chain->output, rows);
    uint64_t layers = chain_layers(chain), transforms = templates * part_transforms(rows);
    add_batch_dim(&stage.view, part.planes, part.templates * layers * layer);
    add_batch_dim(&stage.view, templates, layers * layer);
    *layer_bytes = layer * chain->output.element_bytes;
    memcpy(stage.view.extent, chain->kept, sizeof chain->kept);
    set_lines(&stage, transforms, chain->kept);
    if (chain->finds_peak) {
        stage.lines = transforms;
        stage.line_length = product(chain->kept);
    }
    return stage;
}

static uint64_t useful_slices(uint64_t elements, bool has_warps)
{
    return has_warps ? smaller(elements / LEAST_WARP_SLICE, MOST_WARP_SLICES)
                     : smaller(elements / LEAST_THREAD_SLICE, MOST_THREAD_SLICES);
}

uint64_t chain_partials(const struct chain *chain, uint64_t transforms)
{
    uint64_t samples = saturated_product(transforms, chain_taken(chain));
    uint64_t points = transforms * fft_points(&chain->fft), before = 0, after = 0;
    if (chain->presums || chain->removes_mean)
        before = useful_slices(samples, !chain->presums);
    if (chain->reduce.kind || chain->finds_peak)
        after = useful_slices(points, !chain->reduce.kind);
    return larger(before, after);
}

void stage_slice(struct stage *stage, uint64_t partials)
{
    bool has_warps = stage_has_lanes(stage);
    uint64_t most = (has_warps ? smaller(partials, MOST_WARP_SLICES) : partials) / stage->lines;
    uint64_t slices = larger(smaller(most, useful_slices(stage->line_length, has_warps)), 1);
    stage->slice_length = larger(divide_up(stage->line_length, slices), 1);
    stage->slices = larger(divide_up(stage->line_length, stage->slice_length), 1);
}
