#include "tests/fuzz/specs.h"

#include <assert.h>
#include <math.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"
#include "protocol/geometry.h"

#define HEAVY_ELEMENTS 1e5

static uint64_t choose_size(struct choices *choices, unsigned most)
{
    return choose_rarely(choices, 256) ? choose_edge(choices) : 1 + choose(choices, most);
}

static bool is_narrow(uint32_t dtype)
{
    return dtype != dtype_of(dtype_is_complex(dtype), dtype_is_double(dtype));
}

static bool is_real(uint32_t dtype)
{
    return !dtype_is_complex(dtype);
}

/* One that `suits`, or with NULL any. */
static uint32_t choose_dtype(struct choices *choices, bool (*suits)(uint32_t dtype))
{
    uint32_t suited[DTYPE_COUNT] = { 0 };
    unsigned count = 0;
    for (uint32_t dtype = DTYPE_NONE + 1; dtype < DTYPE_COUNT; dtype++)
        if (!suits || suits(dtype))
            suited[count++] = dtype;
    return suited[choose(choices, count)];
}

static void choose_shape(struct choices *choices, struct spec *spec, bool for_stream)
{
    spec->rank = 1 + choose(choices, choose_rarely(choices, 16) ? SPEC_MAX_RANK : 3);
    assert(spec->rank > 0);
    for (uint32_t i = 0; i < spec->rank; i++)
        spec->shape[i] = choose_size(choices, spec->rank > 3 ? 3 : 8);
    bool has_several = !for_stream && choose_rarely(choices, 4);
    spec->axis_count = has_several ? 1 + choose(choices, spec->rank) % SPEC_MAX_AXES : 1;
    unsigned first = choose(choices, spec->rank), step = choose(choices, 2) ? 1 : spec->rank - 1;
    for (uint32_t i = 0; i < spec->axis_count; i++)
        spec->axes[i] = (int32_t)((first + i * step) % spec->rank);
    spec->shape[first] = 1 + choose_size(choices, 64);
    if (choose_rarely(choices, 16))
        spec->shape[first] *= 40;
}

static void choose_load(struct choices *choices, struct spec *spec)
{
    if (choose_rarely(choices, 4))
        spec->window = choose(choices, WINDOW_COUNT);
    if (window_has(spec->window, TAKES_PARAMETER))
        spec->window_parameter = (1 + choose(choices, 4)) / 4.0;
    spec->remove_mean = choose_rarely(choices, 6);
    spec->ifftshift = !spec_has_filter(spec) && choose_rarely(choices, 8);
}

static void choose_frames(struct choices *choices, struct spec *spec)
{
    spec->frame = choose_size(choices, 12);
    spec->hop = choose(choices, 2) ? choose_size(choices, 16) : 0;
    spec->taps = !spec_has_filter(spec) && choose_rarely(choices, 6) ? choose_size(choices, 3) : 0;
    spec->pad_count = choose_rarely(choices, 4) ? 2 : 0;
    for (uint32_t i = 0; i < spec->pad_count; i++)
        spec->pad[i] = choose_size(choices, 12) - 1;
}

static void choose_filter(struct choices *choices, struct spec *spec)
{
    spec->filter_rank = spec->axis_count + choose_rarely(choices, 3);
    for (uint32_t i = 0; i < spec->filter_rank; i++)
        spec->filter_shape[i] = choose_size(choices, 6);
    spec->filter_dtype = dtype_of(choose(choices, 2), dtype_is_double(spec->dtype));
    if (!dtype_is_double(spec->dtype) && choose_rarely(choices, 8))
        spec->filter_dtype = choose_dtype(choices, is_narrow);
    spec->mode = choose(choices, MODE_COUNT);
    spec->whiten = spec->mode == MODE_CIRCULAR && choose_rarely(choices, 3);
}

static void choose_store(struct choices *choices, struct spec *spec)
{
    static const double reals[] = { 0.5, -3, 1e300, 1e-320, INFINITY, NAN };
    spec->form = choose(choices, FORM_COUNT);
    if ((spec->frame || spec_axis_position(spec, 0) < 0) && choose_rarely(choices, 2))
        spec->reduce = choose(choices, spec->form ? REDUCE_COUNT : REDUCE_MAX);
    spec->group = spec->reduce ? choose_size(choices, 8) - 1 : 0;
    spec->peak = spec->form && choose_rarely(choices, 6);
    spec->one_sided =
        spec->transform == TRANSFORM_RFFT && form_has(spec->form, IS_SQUARED) && choose(choices, 2);
    spec->fftshift = choose_rarely(choices, 8);
    if (choose_rarely(choices, 8)) {
        spec->first_bin_count = spec->bin_count = spec->axis_count;
        for (uint32_t i = 0; i < spec->axis_count; i++) {
            spec->first_bin[i] = choose_size(choices, 3) - 1;
            spec->bins[i] = choose_size(choices, 4) - 1;
        }
    }
    double *factors[] = { &spec->offset, &spec->gain, &spec->scale };
    if (choose_rarely(choices, 4)) {
        double *factor = factors[choose(choices, COUNT_OF(factors))];
        *factor = reals[choose(choices, COUNT_OF(reals))];
    }
}

/* Most packed specs need sizes that make whole bytes. */
static void choose_packing(struct choices *choices, struct spec *spec)
{
    bool has_packets = choose_rarely(choices, 5);
    if ((has_packets || dtype_is_packed(spec->dtype)) && !choose_rarely(choices, 8))
        spec->shape[spec->axes[0]] = round_up(spec->shape[spec->axes[0]], 16);
    if (has_packets) {
        spec->packet = choose_rarely(choices, 4) ? choose_size(choices, 64)
                                                 : dtype_array_bytes(spec->dtype, 8);
        spec->header = choose_size(choices, 17) - 1;
    }
    if (!dtype_is_packed(spec->dtype))
        return;
    spec->msb_first = choose(choices, 2);
    spec->level_count = choose(choices, 2) << dtype_part_bits(spec->dtype);
    for (uint32_t i = 0; i < spec->level_count; i++)
        spec->levels[i] = i - 1.5;
}

static void choose_filtering(struct choices *choices, struct spec *spec)
{
    if (spec->mode == MODE_CIRCULAR && choose(choices, 2)) {
        spec->filter_domain = choose(choices, DOMAIN_COUNT);
        spec->filter_dtype = dtype_of(true, dtype_is_double(spec->dtype));
        uint64_t *sizes = spec->filter_shape + spec->filter_rank - spec->axis_count;
        for (uint32_t i = 0; i < spec->axis_count; i++)
            sizes[i] = spec->length_count ? spec->lengths[i]
                       : spec->frame      ? spec->frame
                                          : spec->shape[spec->axes[i]];
        if (spec->filter_domain == DOMAIN_HALF_SPECTRUM)
            sizes[spec->axis_count - 1] = sizes[spec->axis_count - 1] / 2 + 1;
    } else if (!spec->frame && !spec->reduce) {
        spec->decimate = choose(choices, 2) ? choose_size(choices, 8) : 0;
        if (spec->mode == MODE_FULL && choose(choices, 2))
            spec->block = choose_size(choices, 4) * larger(spec->decimate, 1);
    }
    spec->paired = spec->filter_rank > spec->axis_count && choose(choices, 2);
    if (spec->paired)
        spec->filter_shape[0] = spec->shape[spec->channel_axis];
}

static void choose_receiver_keys(struct choices *choices, struct spec *spec)
{
    spec->channel_axis = (uint32_t)(spec->axes[0] + 1) % spec->rank;
    choose_packing(choices, spec);
    if (spec_has_filter(spec))
        choose_filtering(choices, spec);
    if (!transform_has(spec->transform, GIVES_HALF | TAKES_HALF | IS_REAL_TO_REAL) &&
        choose_rarely(choices, 3))
        spec->tunings = choose_size(choices, 4);
    spec->correct_phase = spec->frame && choose_rarely(choices, 6);
    spec->keep_grid = choose_rarely(choices, 4);
    if ((spec->transform == TRANSFORM_IFFT || spec->transform == TRANSFORM_IRFFT) &&
        spec->axes[0] > 0 && choose(choices, 2)) {
        spec->overlap_add = choose_size(choices, 4);
        spec->frame = spec->hop = spec->taps = spec->pad_count = spec->pad[0] = spec->pad[1] = 0;
    }
    spec->cross = spec->rank > 1 && !spec->form && choose(choices, 2);
    spec->average = choose_rarely(choices, 5) ? choose_size(choices, 4) : 0;
    if (spec->form && !spec->peak && choose_rarely(choices, 3)) {
        spec->peaks = choose_size(choices, 5);
        spec->threshold = choose(choices, 3) - 1.0;
        spec->across_bank = !spec->reduce && choose(choices, 2);
    }
    spec->channel_axis = !spec->paired && !spec->cross ? 0
                         : choose_rarely(choices, 32)  ? choose_edge(choices)
                                                       : spec->channel_axis;
}

struct spec spec_choose(struct choices *choices, bool for_stream)
{
    enum { TRANSFORMS = TRANSFORM_COUNT - 1 };
    unsigned kind = choose(choices, 3 * TRANSFORMS);
    struct spec spec = { .transform = 1 + kind % TRANSFORMS };
    spec.dtype = choose_dtype(
        choices, transform_has(spec.transform, GIVES_HALF | IS_REAL_TO_REAL) ? is_real : NULL);
    if (for_stream && spec.transform == TRANSFORM_IRFFT)
        spec.transform = TRANSFORM_CONVOLVE;
    choose_shape(choices, &spec, for_stream);
    if (spec.transform != TRANSFORM_IRFFT && spec.axis_count == 1 &&
        (choose_rarely(choices, 3) || (for_stream && !spec_has_filter(&spec))))
        choose_frames(choices, &spec);
    if (spec.transform != TRANSFORM_IRFFT && (spec.frame || !for_stream))
        choose_load(choices, &spec);
    if (spec_has_filter(&spec))
        choose_filter(choices, &spec);
    else if (choose_rarely(choices, 4))
        spec.norm = choose(choices, NORM_COUNT);
    if ((!spec_has_filter(&spec) || spec.mode == MODE_CIRCULAR) && choose_rarely(choices, 4))
        spec.length_count = spec.axis_count;
    for (uint32_t i = 0; i < spec.length_count; i++)
        spec.lengths[i] = choose_size(choices, 24);
    if (spec_is_real_to_real(&spec)) {
        spec.type = choose(choices, SPEC_MAX_TYPE + 1);
        spec.orthogonalize = choose(choices, ORTHOGONALIZE_COUNT);
    }
    choose_store(choices, &spec);
    if (kind >= TRANSFORMS)
        choose_receiver_keys(choices, &spec);
    return spec;
}

bool spec_is_heavy(const struct spec *spec)
{
    double elements = (double)geometry_templates(spec) *
                          (spec->cross ? (double)spec->shape[spec->channel_axis] : 1) *
                          (double)larger(spec->decimate, 1) +
                      (double)spec->block;
    for (uint32_t i = 0; i < spec->rank; i++) {
        int position = spec_axis_position(spec, i);
        elements *= position < 0 ? (double)spec->shape[i]
                                 : (double)(geometry_taken(spec, (uint32_t)position) +
                                            geometry_given(spec, (uint32_t)position));
    }
    return elements * (spec->frame ? (double)geometry_frames(spec) : 1) > HEAVY_ELEMENTS;
}
