#include "protocol/spec_rules.h"

#include <limits.h>
#include <math.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define MOST_KAISER_BETA 700
#define MOST_TUNINGS MIB
#define MOST_PACKET_BYTES GIB
#define MOST_CROSSED_CHANNELS (64 * KIB)

#define NEEDS_RUNNING_FILTER                                                                       \
    "needs a linear filter along one axis, with no frame, window, remove_mean, reduce, bins or "   \
    "peaks"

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
        { spec->packet > MOST_PACKET_BYTES, "packet: is over 2^30" },
        { spec->header > MOST_PACKET_BYTES, "header: is over 2^30" },
        { spec->tunings > MOST_TUNINGS, "tunings: is over 2^20" },
        { spec->block > most, "block: is over 2^48" },
        { spec->average > most, "average: is over 2^48" },
        { spec->decimate > most / larger(spec->average, 1),
          "decimate: times any average, is over 2^48" },
        { spec->peaks > SPEC_MAX_PEAKS, "peaks: is over 256" },
        { !isfinite(spec->threshold), "threshold: must be finite" },
    };
    return check_choices(spec, fault) ? fault->code : enforce(rules, COUNT_OF(rules), fault);
}

/* The bits of one signal, or one transform's input, with the channels that lie within it. */
static uint64_t signal_bits(const struct spec *spec)
{
    uint64_t bits = dtype_bits(spec->dtype);
    for (uint32_t dim = spec->rank, axes = spec->axis_count; axes > 0;) {
        bits *= spec->shape[--dim];
        axes -= spec_axis_position(spec, dim) >= 0;
    }
    return bits;
}

static int check_samples(const struct spec *spec, struct fault *fault)
{
    bool is_packed = dtype_is_packed(spec->dtype), are_finite = true;
    for (uint32_t i = 0; i < spec->level_count; i++)
        are_finite &= isfinite((float)spec->levels[i]) != 0;
    const struct rule rules[] = {
        { spec->header && !spec->packet, "header: needs packet" },
        { spec->msb_first && !is_packed, "msb_first: is for packed samples, of 1, 2 or 4 bits" },
        { spec->level_count && !is_packed, "levels: are for packed samples, of 1, 2 or 4 bits" },
        { spec->level_count && is_packed && spec->level_count != 1U << dtype_part_bits(spec->dtype),
          "levels: takes one for each code: 2 for 1 bit, 4 for 2 bits, and 16 for 4 bits" },
        { !are_finite, "levels: must be finite in single precision" },
        { signal_bits(spec) % CHAR_BIT != 0,
          "shape: packed samples must fill whole bytes, from the first transformed axis on" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_load(const struct spec *spec, struct fault *fault)
{
    bool is_half_spectrum = transform_has(spec->transform, TAKES_HALF);
    bool takes_parameter = window_has(spec->window, TAKES_PARAMETER);
    bool divides_by_window = norm_has(spec->norm, DIVIDES_BY_WINDOW);
    bool is_plain_fft = transform_has(spec->transform, IS_FORWARD) && !spec_is_real_to_real(spec);
    double parameter = spec->window_parameter;
    const struct rule rules[] = {
        { spec->frame && spec->axis_count > 1, "frame: takes exactly one axis" },
        { spec->hop && !spec->frame, "hop: needs frame" },
        { spec->taps && !spec->frame, "taps: needs frame" },
        { (spec->pad[0] || spec->pad[1]) && !spec->frame, "pad: needs frame" },
        { spec->pad_count && spec->pad_count != 2, "pad: takes two sizes, before and after" },
        { is_half_spectrum && spec->frame, "frame: the input of irfft is not a signal" },
        { is_half_spectrum && spec->window && !spec->overlap_add,
          "window: the input of irfft is not a signal" },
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
        { divides_by_window && !is_plain_fft, "norm: density and spectrum are for fft and rfft" },
        { spec->tunings &&
              transform_has(spec->transform, GIVES_HALF | TAKES_HALF | IS_REAL_TO_REAL),
          "tunings: a tuned signal is complex, so it takes fft, ifft or a filter" },
        { spec->tunings && spec->axis_count > 1, "tunings: take exactly one axis" },
        { spec->correct_phase && !(spec->frame && is_plain_fft),
          "correct_phase: needs frame, and fft or rfft" },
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
        { spec->filter_domain != 0, "filter_domain: only convolve and correlate take a filter" },
        { spec->paired, "paired: only convolve and correlate take a filter" },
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
        { spec->filter_dtype && dtype_is_packed(spec->filter_dtype),
          "filter_dtype: a filter cannot be packed" },
        { spec->norm != 0, "norm: a convolution has none; use scale" },
        { spec->taps > 1, "taps: a filter bank's frames cannot be convolved" },
        { is_linear && has_lengths, "lengths: a convolution takes them only in mode circular" },
        { spec->paired && spec->filter_rank == spec->axis_count,
          "paired: filter_shape must start with the count of channels" },
        { is_linear && spec->filter_domain, "filter_domain: a spectrum needs mode circular" },
        { spec->filter_domain == DOMAIN_HALF_SPECTRUM &&
              (dtype_is_complex(spec->dtype) || spec->tunings),
          "filter_domain: half_spectrum is for real samples, without tunings" },
        { is_linear && spec->whiten, "whiten: needs mode circular; pad with lengths" },
        { is_linear && spec->ifftshift, "ifftshift: a convolution takes it only in mode circular" },
        { is_linear && spec->fftshift, "fftshift: a convolution takes it only in mode circular" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_blocks(const struct spec *spec, struct fault *fault)
{
    bool is_running = spec_is_running_filter(spec) && !spec->first_bin[0] && !spec->bins[0];
    uint64_t stride = spec_stride(spec);
    const struct rule rules[] = {
        { spec->decimate && !is_running, "decimate: " NEEDS_RUNNING_FILTER },
        { spec->block && !is_running, "block: " NEEDS_RUNNING_FILTER },
        { spec->block && spec->mode != MODE_FULL, "block: needs mode full" },
        { spec->block % stride != 0, "block: must be a multiple of decimate times average" },
        { spec->block && spec->keep_grid && stride > 1,
          "keep_grid: with block, takes no decimate or average; lose whole multiples of them" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_overlap_add(const struct spec *spec, struct fault *fault)
{
    if (!spec->overlap_add)
        return 0;
    const struct rule rules[] = {
        { !transform_has(spec->transform, IS_INVERSE) || spec_is_real_to_real(spec),
          "overlap_add: is for ifft and irfft" },
        { spec->axis_count > 1 || spec->axes[0] == 0,
          "overlap_add: takes one axis, after the dimension that counts the frames" },
        { spec->frame || spec->remove_mean || spec->tunings,
          "overlap_add: its input is spectra, so it takes no frame, remove_mean or tunings" },
        { spec->reduce || spec->fftshift || spec_searches(spec) || spec->first_bin[0] ||
              spec->bins[0],
          "overlap_add: takes no reduce, fftshift, range of bins or peaks" },
        { spec->overlap_add % larger(spec->average, 1) != 0,
          "overlap_add: must be a multiple of average" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_channel_axis(const struct spec *spec, struct fault *fault)
{
    uint64_t axis = spec->channel_axis;
    if (!spec->paired && !spec->cross)
        return axis ? fault_set(fault, FAULT_INVALID, "channel_axis: needs paired or cross") : 0;
    if (axis >= spec->rank)
        return fault_set(fault, FAULT_INVALID, "channel_axis: is out of range for %u dimension%s",
                         spec->rank, spec->rank == 1 ? "" : "s");
    const struct rule rules[] = {
        { spec_axis_position(spec, (uint32_t)axis) >= 0,
          "channel_axis: is transformed; name a dimension of channels" },
        { spec->overlap_add && axis + 1 == (uint64_t)spec->axes[0],
          "channel_axis: counts the frames of overlap_add; name a dimension of channels" },
        { spec->cross && axis == 0 && spec_reduces_rows(spec),
          "reduce: without frame it runs over axis 0, so channel_axis must name another" },
        { spec->cross && spec->shape[axis] > MOST_CROSSED_CHANNELS,
          "cross: takes at most 65,536 channels" },
        { spec->cross && spec->form, "cross: gives complex products, so it takes no form" },
        { spec->paired && spec->filter_shape[0] != spec->shape[axis],
          "paired: filter_shape must start with the size of channel_axis" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_search(const struct spec *spec, struct fault *fault)
{
    const struct rule rules[] = {
        { spec->peak && spec_keeps_complex(spec), "peak: complex values have none; set form" },
        { spec->peaks && spec_keeps_complex(spec), "peaks: complex values have none; set form" },
        { spec->peaks && spec->peak, "peaks: takes the place of peak; set only one" },
        { spec->threshold != 0 && !spec->peaks, "threshold: needs peaks" },
        { spec->across_bank && !spec->peaks, "across_bank: needs peaks" },
        { spec->across_bank && spec->reduce,
          "across_bank: takes no reduce; ask for each template's peaks" },
    };
    return enforce(rules, COUNT_OF(rules), fault);
}

static int check_store(const struct spec *spec, struct fault *fault)
{
    bool gives_half = transform_has(spec->transform, GIVES_HALF);
    bool reduces_rows = spec_reduces_rows(spec);
    const struct rule rules[] = {
        { spec->group && !spec->reduce, "group: needs reduce" },
        { spec_keeps_complex(spec) && reduce_has(spec->reduce, COMPARES),
          "reduce: complex values have no maximum or minimum; set form" },
        { reduces_rows && spec_axis_position(spec, 0) >= 0,
          "reduce: without frame it runs over axis 0, which is transformed" },
        { reduces_rows && spec->shape[0] == 0, "reduce: there are no rows to reduce" },
        { spec->one_sided && !(gives_half && (form_has(spec->form, IS_SQUARED) || spec->cross)),
          "one_sided: needs rfft, and the form power or db, or cross" },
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
    if (check_samples(spec, fault) || check_load(spec, fault) || check_real_to_real(spec, fault) ||
        (spec_has_filter(spec) ? check_filter : check_no_filter)(spec, fault) ||
        check_blocks(spec, fault) || check_overlap_add(spec, fault) ||
        check_channel_axis(spec, fault) || check_search(spec, fault) || check_store(spec, fault))
        return fault->code;
    return 0;
}
