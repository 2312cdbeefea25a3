#include "protocol/geometry.h"

#include "protocol/common/sizes.h"

#define LEAST_BLOCK_LENGTH 1024
#define LEAST_DECIMATED_LENGTH 32
#define LONG_FILTER (128 * KIB)

uint64_t geometry_taken(const struct spec *spec, uint32_t position)
{
    return spec->frame ? spec->frame * larger(spec->taps, 1) : spec->shape[spec->axes[position]];
}

uint64_t geometry_filter_size(const struct spec *spec, uint32_t position)
{
    return spec->filter_shape[spec->filter_rank - spec->axis_count + position];
}

uint64_t geometry_window_size(const struct spec *spec, uint32_t position)
{
    return spec->overlap_add ? spec->lengths[0] : geometry_taken(spec, position);
}

static bool has_bank(const struct spec *spec)
{
    return spec->filter_rank > spec->axis_count && !spec->paired;
}

uint64_t geometry_filters(const struct spec *spec)
{
    return spec->filter_rank > spec->axis_count ? spec->filter_shape[0] : 1;
}

uint64_t geometry_templates(const struct spec *spec)
{
    return saturated_product(larger(spec->tunings, 1), has_bank(spec) ? spec->filter_shape[0] : 1);
}

uint64_t geometry_pairs(const struct spec *spec)
{
    uint64_t channels = spec->shape[spec->channel_axis];
    return channels * (channels + 1) / 2;
}

uint64_t geometry_filtered(const struct spec *spec, uint32_t position)
{
    uint64_t signal = geometry_taken(spec, position), filter = geometry_filter_size(spec, position);
    if (spec->mode == MODE_VALID)
        return larger(signal, filter) - smaller(signal, filter) + 1;
    return spec->mode == MODE_SAME ? signal : signal + filter - 1;
}

uint64_t geometry_given(const struct spec *spec, uint32_t position)
{
    if (spec_halves(spec, GIVES_HALF, position))
        return spec->lengths[position] / 2 + 1;
    if (spec->overlap_add)
        return (spec->shape[spec->axes[0] - 1] - 1) * spec->overlap_add + spec->lengths[0];
    if (!spec_has_filter(spec) || spec->mode == MODE_CIRCULAR)
        return spec->lengths[position];
    return divide_up(geometry_filtered(spec, position), larger(spec->decimate, 1));
}

uint64_t geometry_kept(const struct spec *spec, uint32_t position)
{
    return spec->bins[position] ? spec->bins[position]
                                : geometry_given(spec, position) - spec->first_bin[position];
}

uint64_t geometry_averaged(const struct spec *spec, uint32_t position)
{
    uint64_t kept = geometry_kept(spec, position);
    return spec->average && position + 1 == spec->axis_count ? kept / spec->average : kept;
}

uint64_t geometry_mode_start(const struct spec *spec, uint32_t position)
{
    uint64_t filter = geometry_filter_size(spec, position);
    if (spec->mode == MODE_VALID)
        return smaller(geometry_taken(spec, position), filter) - 1;
    return spec->mode == MODE_SAME ? (filter - 1) / 2 : 0;
}

/* A decimated block has every so many points from point 0, so its first valid point must be one of
 * those. That is point 0 for a correlation, and the one after the overlap for a convolution. */
struct blocks geometry_blocks(const struct spec *spec)
{
    uint64_t taps = geometry_filter_size(spec, 0), decimation = larger(spec->decimate, 1);
    uint64_t stride = spec_stride(spec);
    struct blocks blocks = { .hop = spec->block };
    blocks.partition_taps = spec->block && taps > spec->block + 1 ? spec->block : taps;
    blocks.partitions = divide_up(taps, blocks.partition_taps);
    blocks.overlap = blocks.partition_taps - 1;
    if (!transform_has(spec->transform, CONJUGATES_FILTER))
        blocks.overlap = round_up(blocks.overlap, decimation);
    /* Each block repeats the overlap's work, so unless it is given it is several times as long. */
    uint64_t repeated = (blocks.overlap > LONG_FILTER ? 2 : 8) * blocks.overlap;
    uint64_t least = larger(larger(repeated, blocks.overlap + 2 * stride),
                            larger(LEAST_BLOCK_LENGTH, LEAST_DECIMATED_LENGTH * decimation));
    if (spec->block)
        least = blocks.overlap + spec->block;
    blocks.length = decimation * power_of_two_above(larger(divide_up(least, decimation), 2));
    if (!spec->block)
        blocks.hop = (blocks.length - blocks.overlap) / stride * stride;
    return blocks;
}

bool geometry_slides(const struct spec *spec, struct slide *slide)
{
    uint64_t taken = geometry_taken(spec, 0);
    if (spec->frame || spec->overlap_add) {
        *slide = (struct slide){ spec->frame ? spec->hop : taken, taken, (int64_t)spec->pad[0] };
        return true;
    }
    if (!spec_is_running_filter(spec))
        return false;
    struct blocks blocks = geometry_blocks(spec);
    if (taken <= blocks.length && !spec->block && !spec->decimate)
        return false;
    uint64_t start = geometry_mode_start(spec, 0) + spec->first_bin[0];
    *slide = (struct slide){ blocks.hop, blocks.overlap + blocks.hop,
                             (int64_t)blocks.overlap - (int64_t)start };
    return true;
}

uint64_t slide_steps(const struct slide *slide, uint64_t samples)
{
    int64_t spare = (int64_t)samples + slide->lead - (int64_t)slide->span;
    return spare < 0 ? 0 : (uint64_t)spare / slide->hop + 1;
}

uint64_t geometry_frames(const struct spec *spec)
{
    struct slide slide;
    if (!spec->frame || !geometry_slides(spec, &slide))
        return spec->shape[0];
    return slide_steps(&slide, spec->shape[spec->axes[0]] + spec->pad[1]);
}

/* Past the last place it only counts, so that the caller can tell. */
static void add_dim(struct layout *layout, uint64_t size)
{
    if (layout->rank < SPEC_MAX_RANK)
        layout->shape[layout->rank] = size;
    layout->rank++;
}

uint64_t geometry_record(const struct spec *spec)
{
    return spec->peak ? 1 + 3 * (uint64_t)spec->axis_count : 5 + (uint64_t)spec->axis_count;
}

static void add_template_dims(const struct spec *spec, struct layout *layout)
{
    if (spec->tunings && !spec->across_bank)
        add_dim(layout, spec->tunings);
    if (has_bank(spec) && !spec->across_bank)
        add_dim(layout, geometry_filters(spec));
}

static void add_row_dims(const struct spec *spec, struct layout *layout)
{
    if (reduce_has(spec->reduce, GIVES_TWO_LAYERS))
        add_dim(layout, 2);
    if (spec->reduce && !spec->group)
        return;
    layout->time_dim = (int32_t)layout->rank;
    if (spec->frame || spec->reduce)
        add_dim(layout, divide_up(geometry_frames(spec), larger(spec->group, 1)));
}

static void add_dims(const struct spec *spec, struct layout *layout)
{
    bool has_templates = false, has_rows = false;
    for (uint32_t dim = 0; dim < spec->rank; dim++) {
        int position = spec_axis_position(spec, dim);
        bool is_crossed = spec->cross && dim == spec->channel_axis;
        bool is_consumed = (spec_reduces_rows(spec) && dim == 0) ||
                           (spec->overlap_add && (int32_t)dim + 1 == spec->axes[0]);
        bool is_channel = position < 0 && !is_consumed;
        if (!has_templates && (!is_channel || is_crossed))
            add_template_dims(spec, layout);
        if (!has_rows && !is_channel)
            add_row_dims(spec, layout);
        has_templates |= !is_channel || is_crossed;
        has_rows |= !is_channel;
        if (is_channel)
            add_dim(layout, is_crossed ? geometry_pairs(spec) : spec->shape[dim]);
        else if (position >= 0 && !spec_searches(spec))
            add_dim(layout, geometry_averaged(spec, (uint32_t)position));
    }
    if (spec->peaks)
        add_dim(layout, spec->peaks);
    if (spec_searches(spec))
        add_dim(layout, geometry_record(spec));
}

int geometry_layout(const struct spec *spec, struct layout *layout, struct fault *fault)
{
    *layout = (struct layout){ .time_dim = -1 };
    add_dims(spec, layout);
    if (layout->rank > SPEC_MAX_RANK)
        return fault_set(fault, FAULT_INVALID, "shape: the result would have %u dimensions, of %d",
                         layout->rank, SPEC_MAX_RANK);
    layout->dtype =
        dtype_of(spec_keeps_complex(spec), spec_searches(spec) || dtype_is_double(spec->dtype));
    if (spec_array_bytes("shape", spec->dtype, spec->shape, spec->rank, &layout->input_bytes,
                         fault) ||
        spec_add_headers("packet", spec_packets(spec), &layout->input_bytes, fault))
        return fault->code;
    return spec_array_bytes("shape", layout->dtype, layout->shape, layout->rank,
                            &layout->output_bytes, fault);
}
