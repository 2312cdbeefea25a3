#include "protocol/geometry.h"

#include "protocol/common/sizes.h"

#define LEAST_BLOCK_LENGTH 1024
#define LONG_FILTER (128 * KIB)

uint64_t geometry_taken(const struct spec *spec, uint32_t position)
{
    return spec->frame ? spec->frame * larger(spec->taps, 1) : spec->shape[spec->axes[position]];
}

uint64_t geometry_filter_size(const struct spec *spec, uint32_t position)
{
    return spec->filter_shape[spec->filter_rank - spec->axis_count + position];
}

static bool has_bank(const struct spec *spec)
{
    return spec->filter_rank > spec->axis_count;
}

uint64_t geometry_templates(const struct spec *spec)
{
    return has_bank(spec) ? spec->filter_shape[0] : 1;
}

uint64_t geometry_given(const struct spec *spec, uint32_t position)
{
    if (spec_halves(spec, GIVES_HALF, position))
        return spec->lengths[position] / 2 + 1;
    if (!spec_has_filter(spec) || spec->mode == MODE_CIRCULAR)
        return spec->lengths[position];
    uint64_t signal = geometry_taken(spec, position), filter = geometry_filter_size(spec, position);
    if (spec->mode == MODE_VALID)
        return larger(signal, filter) - smaller(signal, filter) + 1;
    return spec->mode == MODE_SAME ? signal : signal + filter - 1;
}

uint64_t geometry_kept(const struct spec *spec, uint32_t position)
{
    return spec->bins[position] ? spec->bins[position]
                                : geometry_given(spec, position) - spec->first_bin[position];
}

uint64_t geometry_mode_start(const struct spec *spec, uint32_t position)
{
    uint64_t filter = geometry_filter_size(spec, position);
    if (spec->mode == MODE_VALID)
        return smaller(geometry_taken(spec, position), filter) - 1;
    return spec->mode == MODE_SAME ? (filter - 1) / 2 : 0;
}

/* Each block repeats the filter's length of work, so it is several times as long. */
uint64_t geometry_block_length(const struct spec *spec)
{
    uint64_t overlap = geometry_filter_size(spec, 0) - 1;
    return power_of_two_above(
        larger((overlap > LONG_FILTER ? 2 : 8) * overlap, LEAST_BLOCK_LENGTH));
}

bool geometry_slides(const struct spec *spec, struct slide *slide)
{
    if (spec->frame) {
        *slide = (struct slide){ spec->hop, geometry_taken(spec, 0), (int64_t)spec->pad[0] };
        return true;
    }
    bool needs_whole_signal = spec->mode == MODE_CIRCULAR || spec->window || spec->remove_mean ||
                              spec->reduce || spec->peak;
    if (!spec_has_filter(spec) || spec->axis_count > 1 || needs_whole_signal ||
        geometry_taken(spec, 0) <= geometry_block_length(spec))
        return false;
    uint64_t length = geometry_block_length(spec), overlap = geometry_filter_size(spec, 0) - 1;
    uint64_t start = geometry_mode_start(spec, 0) + spec->first_bin[0];
    *slide = (struct slide){ length - overlap, length, (int64_t)overlap - (int64_t)start };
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

static void add_new_dims(const struct spec *spec, struct layout *layout)
{
    if (has_bank(spec))
        add_dim(layout, geometry_templates(spec));
    if (reduce_has(spec->reduce, GIVES_TWO_LAYERS))
        add_dim(layout, 2);
    if (spec->reduce && !spec->group)
        return;
    layout->time_dim = (int32_t)layout->rank;
    if (spec->frame || spec->reduce)
        add_dim(layout, divide_up(geometry_frames(spec), larger(spec->group, 1)));
}

int geometry_layout(const struct spec *spec, struct layout *layout, struct fault *fault)
{
    bool reduces_rows = spec->reduce && !spec->frame, is_leading = true;
    *layout = (struct layout){ .time_dim = -1 };
    for (uint32_t dim = 0; dim < spec->rank; dim++) {
        int position = spec_axis_position(spec, dim);
        if (is_leading && (position >= 0 || reduces_rows)) {
            add_new_dims(spec, layout);
            is_leading = false;
        }
        if (position < 0 && !(reduces_rows && dim == 0))
            add_dim(layout, spec->shape[dim]);
        else if (position >= 0 && !spec->peak)
            add_dim(layout, geometry_kept(spec, (uint32_t)position));
    }
    if (spec->peak)
        add_dim(layout, 1 + 3 * (uint64_t)spec->axis_count);
    if (layout->rank > SPEC_MAX_RANK)
        return fault_set(fault, FAULT_INVALID, "shape: the result would have %u dimensions, of %d",
                         layout->rank, SPEC_MAX_RANK);
    bool is_complex = spec->form == FORM_PLAIN && !spec_gives_real(spec);
    layout->dtype = dtype_of(is_complex, spec->peak || dtype_is_double(spec->dtype));
    if (spec_array_bytes("shape", spec->dtype, spec->shape, spec->rank, &layout->input_bytes,
                         fault))
        return fault->code;
    return spec_array_bytes("shape", layout->dtype, layout->shape, layout->rank,
                            &layout->output_bytes, fault);
}
