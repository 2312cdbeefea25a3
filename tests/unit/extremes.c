#include "tests/unit/extremes.h"

#include "protocol/common/sizes.h"
#include "tests/unit/draw.h"

static uint64_t extreme(void)
{
    return draw_size(draw_one_in(3) ? 32 : draw_one_in(2) ? 14 : 4);
}

static uint64_t extreme_or_none(void)
{
    return draw_one_in(2) ? extreme() : 0;
}

static void draw_shape(struct spec *spec, bool has_frames)
{
    spec->rank = 1 + (uint32_t)draw_below(draw_one_in(4) ? SPEC_MAX_RANK : 3);
    for (uint32_t dim = 0; dim < spec->rank; dim++)
        spec->shape[dim] = spec->rank > 3 ? draw_size(9) : extreme();
    spec->axis_count = has_frames || draw_one_in(2) ? 1 : 1 + (uint32_t)draw_below(SPEC_MAX_AXES);
    for (uint32_t i = 0; i < spec->axis_count; i++)
        spec->axes[i] = (int32_t)draw_below(spec->rank);
}

static void draw_frames(struct spec *spec)
{
    spec->frame = extreme();
    spec->hop = extreme_or_none();
    spec->taps = !spec_has_filter(spec) && draw_one_in(3) ? extreme() : 0;
    if (draw_one_in(3))
        spec->pad[0] = spec->frame * (spec->taps ? spec->taps : 1);
}

static void draw_filter(struct spec *spec)
{
    spec->filter_rank = spec->axis_count + draw_one_in(2);
    for (uint32_t i = 0; i < spec->filter_rank; i++)
        spec->filter_shape[i] = extreme();
    spec->mode = (uint32_t)draw_below(MODE_COUNT);
}

static void draw_receiver(struct spec *spec)
{
    bool has_filter = spec_has_filter(spec);
    spec->packet = draw_one_in(8) ? UINT64_C(1) << draw_below(12) : 0;
    spec->header = spec->packet ? extreme() : 0;
    spec->tunings = draw_one_in(3) ? draw_size(14) : 0;
    spec->correct_phase = spec->frame && draw_one_in(8);
    spec->keep_grid = draw_one_in(4);
    spec->cross = spec->rank > 1 && draw_one_in(3);
    spec->paired = spec->filter_rank > spec->axis_count && draw_one_in(2);
    if (spec->cross || spec->paired)
        spec->channel_axis = draw_below(spec->rank);
    if (spec->paired)
        spec->filter_shape[0] = spec->shape[spec->channel_axis];
    spec->form *= !spec->cross;
    spec->average = draw_one_in(3) ? draw_size(12) : 0;
    if (!spec->frame && draw_one_in(2)) {
        spec->window = spec->reduce = spec->bin_count = 0;
        spec->remove_mean = spec->peak = false;
        spec->group = spec->bins[0] = 0;
        spec->decimate = has_filter && draw_one_in(2) ? draw_size(12) : 0;
        spec->block = has_filter && draw_one_in(2) ? extreme() * larger(spec->decimate, 1) : 0;
        spec->overlap_add = has_filter ? 0 : extreme();
    } else if (!spec->peak && draw_one_in(2)) {
        spec->peaks = draw_size(8);
        spec->across_bank = draw_one_in(2);
    }
}

struct spec draw_extreme_spec(void)
{
    struct spec spec = { .transform = 1 + (uint32_t)draw_below(TRANSFORM_COUNT - 1) };
    spec.dtype = 1 + (uint32_t)draw_below(DTYPE_COUNT - 1);
    bool has_frames = draw_one_in(2);
    draw_shape(&spec, has_frames);
    if (has_frames)
        draw_frames(&spec);
    if (spec_has_filter(&spec))
        draw_filter(&spec);
    if ((!spec_has_filter(&spec) || spec.mode == MODE_CIRCULAR) && draw_one_in(2))
        spec.length_count = spec.axis_count;
    for (uint32_t i = 0; i < spec.length_count; i++)
        spec.lengths[i] = extreme();
    if (spec_is_real_to_real(&spec)) {
        spec.type = draw_below(SPEC_MAX_TYPE + 1);
        spec.orthogonalize = (uint32_t)draw_below(ORTHOGONALIZE_COUNT);
    }
    spec.remove_mean = draw_one_in(3);
    spec.window = draw_one_in(2) ? (uint32_t)draw_below(WINDOW_HAMMING) : 0;
    spec.form = (uint32_t)draw_below(FORM_COUNT);
    spec.reduce = draw_one_in(2) ? (uint32_t)draw_below(REDUCE_COUNT) : 0;
    spec.group = spec.reduce ? extreme_or_none() : 0;
    spec.peak = draw_one_in(5);
    spec.bin_count = draw_one_in(3) ? spec.axis_count : 0;
    for (uint32_t i = 0; i < spec.bin_count; i++)
        spec.bins[i] = 1;
    if (!draw_one_in(4))
        draw_receiver(&spec);
    return spec;
}
