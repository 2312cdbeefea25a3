#include "protocol/spec_rules.h"

#include <math.h>

#include "protocol/common/macros.h"

#define MOST_KAISER_BETA 700

struct rule {
    bool is_broken;
    const char *message;
};

static int enforce(const struct rule *rules, size_t count, struct fault *fault)
{
    for (size_t i = 0; i < count; i++)
        if (rules[i].is_broken)
            return fault_set(fault, FAULT_INVALID, "%s", rules[i].message);
    return 0;
}

#define RANGE(member, least, most) { #member, offsetof(struct spec, member), (least), (most) },
#define NAME_RANGE(key, names, least) RANGE(key, least, COUNT_OF(names) - 1)
#define COUNT_RANGE(key, kind, count, visibility, fewest, most, least) RANGE(count, fewest, most)

/* The members that index a table or an array. */
static const struct range {
    const char *member;
    size_t offset;
    uint32_t least, most;
} ranges[] = { FOR_EACH_SPEC_KEY(NAME_RANGE, SPEC_KEY_IGNORED, SPEC_KEY_IGNORED, SPEC_KEY_IGNORED,
                                 COUNT_RANGE) };

static int check_choices(const struct spec *spec, struct fault *fault)
{
    for (const struct range *range = ranges; range < ranges + COUNT_OF(ranges); range++) {
        uint32_t value = *(const uint32_t *)((const char *)spec + range->offset);
        if (value < range->least || value > range->most)
            return fault_set(fault, FAULT_INVALID, "%s: %u is outside %u to %u", range->member,
                             value, range->least, range->most);
    }
    return 0;
}

int spec_check_ranges(const struct spec *spec, struct fault *fault)
{
    const uint64_t most = SPEC_MAX_ELEMENTS;
    const struct rule rules[] = {
        { !isfinite(spec->offset), "offset: must be finite" },
        { !isfinite(spec->gain), "gain: must be finite" },
        { !isfinite(spec->scale), "scale: must be finite" },
        { spec->frame > most / (spec->taps ? spec->taps : 1),
          "frame: with its taps, is over 2^48 samples" },
        { spec->type > SPEC_MAX_TYPE, "type: must be 1, 2, 3 or 4" },
        { spec->hop > most, "hop: is over 2^48" },
        { spec->group > most, "group: is over 2^48" },
        { spec->pad[0] > most || spec->pad[1] > most, "pad: is over 2^48" },
    };
    return check_choices(spec, fault) ? fault->code : enforce(rules, COUNT_OF(rules), fault);
}

static int check_load(const struct spec *spec, struct fault *fault)
{
    bool is_half_spectrum = transform_has(spec->transform, TAKES_HALF);
    bool takes_parameter = window_has(spec->window, TAKES_PARAMETER);
    bool divides_by_window = norm_has(spec->norm, DIVIDES_BY_WINDOW);
    double parameter = spec->window_parameter;
    const struct rule rules[] = {
        { spec->frame && spec->axis_count > 1, "frame: takes exactly one axis" },
        { spec->hop && !spec->frame, "hop: needs frame" },
        { spec->taps && !spec->frame, "taps: needs frame" },
        { (spec->pad[0] || spec->pad[1]) && !spec->frame, "pad: needs frame" },
        { spec->pad_count && spec->pad_count != 2, "pad: takes two sizes, before and after" },
        { is_half_spectrum && spec->frame, "frame: the input of irfft is not a signal" },
        { is_half_spectrum && spec->window, "window: the input of irfft is not a signal" },
        { is_half_spectrum && spec->remove_mean,
          "remove_mean: the input of irfft is not a signal" },
        { is_half_spectrum && spec->ifftshift && spec->axis_count == 1,
          "ifftshift: a half spectrum is never shifted" },
        { parameter != 0 && !takes_parameter, "window_parameter: only tukey and kaiser take one" },
        { spec->window == WINDOW_TUKEY && !(parameter > 0 && parameter <= 1),
          "window_parameter: tukey needs its alpha, above 0 and at most 1" },
        { spec->window == WINDOW_KAISER && !(parameter > 0 && parameter <= MOST_KAISER_BETA),
          "window_parameter: kaiser needs its beta, above 0 and at most 700" },
        { divides_by_window && spec->window == WINDOW_OWN,
          "norm: density and spectrum need a named window; with your own, use scale" },
        { divides_by_window &&
              (!transform_has(spec->transform, IS_FORWARD) || spec_is_real_to_real(spec)),
          "norm: density and spectrum are for fft and rfft" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_real_to_real(const struct spec *spec, struct fault *fault)
{
    bool applies = spec_is_real_to_real(spec);
    const struct rule rules[] = {
        { !applies && spec->type, "type: is for dct, idct, dst and idst" },
        { !applies && spec->orthogonalize, "orthogonalize: is for dct, idct, dst and idst" },
        { applies && spec->ifftshift,
          "ifftshift: a DCT or DST is not periodic, so it is never shifted" },
        { applies && spec->fftshift, "fftshift: a DCT or DST has no negative frequencies" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_no_filter(const struct spec *spec, struct fault *fault)
{
    const struct rule rules[] = {
        { spec->filter_rank != 0, "filter_shape: only convolve and correlate take a filter" },
        { spec->filter_dtype != 0, "filter_dtype: only convolve and correlate take a filter" },
        { spec->mode != 0, "mode: is for convolve and correlate" },
        { spec->whiten, "whiten: is for convolve and correlate" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_filter(const struct spec *spec, struct fault *fault)
{
    bool is_linear = spec->mode != MODE_CIRCULAR, is_empty = false, has_lengths = false;
    for (uint32_t i = 0; i < spec->filter_rank; i++)
        is_empty |= spec->filter_shape[i] == 0;
    for (uint32_t i = 0; i < spec->axis_count; i++)
        has_lengths |= spec->lengths[i] != 0;
    const struct rule rules[] = {
        { spec->filter_rank != spec->axis_count && spec->filter_rank != spec->axis_count + 1,
          "filter_shape: takes a size for each axis, after the count of templates for a bank" },
        { is_empty, "filter_shape: the filter is empty" },
        { spec->filter_dtype && dtype_is_double(spec->filter_dtype) != dtype_is_double(spec->dtype),
          "filter_dtype: must be of double precision exactly if dtype is" },
        { spec->norm != 0, "norm: a convolution has none; use scale" },
        { spec->taps > 1, "taps: a filter bank's frames cannot be convolved" },
        { is_linear && has_lengths, "lengths: a convolution takes them only in mode circular" },
        { is_linear && spec->whiten, "whiten: needs mode circular; pad with lengths" },
        { is_linear && spec->ifftshift, "ifftshift: a convolution takes it only in mode circular" },
        { is_linear && spec->fftshift, "fftshift: a convolution takes it only in mode circular" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_store(const struct spec *spec, struct fault *fault)
{
    bool is_complex = spec->form == FORM_PLAIN && !spec_gives_real(spec);
    bool gives_half = transform_has(spec->transform, GIVES_HALF);
    bool reduces_rows = spec->reduce && !spec->frame;
    const struct rule rules[] = {
        { spec->group && !spec->reduce, "group: needs reduce" },
        { is_complex && reduce_has(spec->reduce, COMPARES),
          "reduce: complex values have no maximum or minimum; set form" },
        { is_complex && spec->peak, "peak: complex values have none; set form" },
        { reduces_rows && spec_axis_position(spec, 0) >= 0,
          "reduce: without frame it runs over axis 0, which is transformed" },
        { reduces_rows && spec->shape[0] == 0, "reduce: there are no rows to reduce" },
        { spec->one_sided && !(gives_half && form_has(spec->form, IS_SQUARED)),
          "one_sided: needs rfft, and the form power or db" },
        { spec->fftshift && gives_half && spec->axis_count == 1,
          "fftshift: a half spectrum is never shifted; use fft" },
        { spec->form == FORM_DB && spec->scale < 0, "scale: must be positive for db" },
        { spec->first_bin_count && spec->first_bin_count != spec->axis_count,
          "first_bin: takes one entry for each axis" },
        { spec->bin_count && spec->bin_count != spec->axis_count,
          "bins: takes one entry for each axis" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

int spec_check_combination(const struct spec *spec, struct fault *fault)
{
    if (transform_has(spec->transform, GIVES_HALF | IS_REAL_TO_REAL) &&
        dtype_is_complex(spec->dtype))
        return fault_set(fault, FAULT_INVALID, "dtype: %s takes real samples, not %s",
                         transform_names[spec->transform], dtype_names[spec->dtype]);
    if (spec->length_count && spec->length_count != spec->axis_count)
        return fault_set(fault, FAULT_INVALID, "lengths: has %u entries, but axes has %u",
                         spec->length_count, spec->axis_count);
    if (check_load(spec, fault) || check_real_to_real(spec, fault) ||
        (spec_has_filter(spec) ? check_filter : check_no_filter)(spec, fault) ||
        check_store(spec, fault))
        return fault->code;
    return 0;
}
