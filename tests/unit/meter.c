#include "tests/unit/meter.h"

#include <math.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define NARROWEST_ROW 256
#define WARP_THREADS 32

static bool is_on_host(const void *memory)
{
    return (const char *)memory >= METER_HOST_MEMORY;
}

static void copy(struct device *device, enum queue queue, const struct device_copy *rows)
{
    struct meter *meter = (struct meter *)device;
    double width = (double)rows->width, height = (double)rows->height;
    if (is_on_host(rows->source) || is_on_host(rows->target))
        meter->link_bytes += height * (rows->height > 1 ? fmax(width, NARROWEST_ROW) : width);
    else
        meter->device_bytes += height * width;
    meter->calls++;
}

static void zero(struct device *device, enum queue queue, void *memory, uint64_t bytes)
{
    copy(device, queue, &(struct device_copy){ memory, memory, bytes, 1, bytes, bytes });
}

/* The elements that one lane of a warp stage goes through; 0 for any other stage. */
static double warp_depth(const struct stage *stage)
{
    const struct stage_history *history = &stage->history;
    double slice = fmin((double)stage->line_length, PEAKS_SLICE_POINTS) / WARP_THREADS;
    switch (stage->kind) {
    case STAGE_COMBINE:
        return (double)(history->slots + 1) * stage->combine.aliases;
    case STAGE_OVERLAP_ADD:
        return (double)history->slots + 1;
    case STAGE_HISTORY:
        return 1;
    case STAGE_CROSS:
        return fmin(fmin((double)stage->cross.steps, (double)stage->cross.group), SLICE_STEPS);
    case STAGE_PEAKS_SCAN:
        return slice;
    case STAGE_PEAKS_SELECT:
        return stage->peaks.count *
               (slice + (double)(stage->peaks.members * stage->slices) / WARP_THREADS);
    default:
        return 0;
    }
}

static void run_stage(struct device *device, enum queue queue, const struct stage *stage)
{
    struct meter *meter = (struct meter *)device;
    const uint64_t *extent = stage->view.extent;
    double lines = (double)stage->lines, depth = (double)stage->slice_length;
    bool loads = stage->kind == STAGE_LOAD || stage->kind == STAGE_MIX;
    meter->calls++;
    if (warp_depth(stage) > 0) {
        /* A selection is bounded by its bytes: only a list of many peaks is deep. */
        if (stage->kind != STAGE_PEAKS_SELECT)
            meter->depth = fmax(meter->depth, warp_depth(stage));
        meter->device_bytes +=
            lines * warp_depth(stage) * WARP_THREADS * dtype_bytes(stage->source_dtype);
        return;
    }
    if (!stage_is_fold(stage))
        depth = loads ? (double)stage->load.taps : 1;
    else if (stage_has_lanes(stage))
        depth /= fmin((double)extent[2], WARP_THREADS);
    meter->depth = fmax(meter->depth, depth);
    meter->device_bytes +=
        lines * (double)stage->line_length * dtype_bytes(stage->source_dtype) * (loads ? depth : 1);
    if (is_on_host(stage->source))
        meter->link_bytes += lines * (double)extent[2] / (double)(stage->size[0] * stage->size[1]) *
                             (double)(extent[0] * extent[1]) * dtype_bytes(stage->source_dtype);
    if (stage->kind == STAGE_REDUCE && is_on_host(stage->reduce.open))
        meter->link_bytes += lines * sizeof(struct partial) *
                             ((stage->reduce.earlier_steps > 0) + !stage->reduce.closes);
}

static void gather(struct device *device, enum queue queue, const struct gather *all)
{
    struct meter *meter = (struct meter *)device;
    meter->device_bytes += (double)all->count * all->element_bytes;
    meter->calls++;
}

/* Each term of each vector counts as 8 bytes an element, be the vector full or not. */
static void evaluate(struct device *device, enum queue queue, const struct evaluation *evaluation)
{
    struct meter *meter = (struct meter *)device;
    struct evaluation pass = *evaluation;
    const struct tiling tiling = { 4, 256, WARP_THREADS, 1 << 17 };
    evaluation_tile(&pass, tiling);
    meter->device_bytes += 8.0 * pass.expression.term_count * (double)pass.units *
                           (double)pass.turns * pass.lanes * tiling.width;
    double slices = (double)pass.slices;
    meter->depth = fmax(meter->depth, (double)pass.turns / slices + slices / WARP_THREADS);
    meter->calls++;
}

static void fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                    void *output, void *work, uint64_t count)
{
    struct meter *meter = (struct meter *)device;
    const struct fft_key *key = (const struct fft_key *)fft;
    meter->device_bytes += (double)key->count * (double)fft_array_bytes(key, true);
    meter->calls++;
}

static void ignore_event(struct device *device, enum queue queue, struct device_event *event)
{
}

static int check(struct device *device, struct fault *fault)
{
    return 0;
}

static uint64_t fft_bytes(const struct fft_key *key)
{
    return 0;
}

const struct backend meter_backend = {
    .fft_bytes = fft_bytes,
    .copy = copy,
    .zero = zero,
    .stage = run_stage,
    .gather = gather,
    .evaluate = evaluate,
    .fft_run = fft_run,
    .event_record = ignore_event,
    .event_await = ignore_event,
    .check = check,
};
