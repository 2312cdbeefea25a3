#include "protocol/spec.h"

#include <inttypes.h>
#include <string.h>

#include "protocol/common/sizes.h"
#include "protocol/geometry.h"
#include "protocol/spec_rules.h"

#define DEFAULT_TYPE 2
/* Type 1 runs as an FFT of twice the length, whose points are counted in 32 bits. */
#define MOST_TYPE_1_POINTS (UINT64_C(1) << 30)
/* One thread of a device goes through all the terms of such a sum. */
#define MOST_TERMS (16 * KIB)

static int resolve_axes(struct spec *spec, struct fault *fault)
{
    if (spec->axis_count == 0) {
        spec->axis_count = 1;
        spec->axes[0] = -1;
    }
    int32_t rank = (int32_t)spec->rank;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        int32_t axis = spec->axes[i];
        if (axis < -rank || axis >= rank)
            return fault_set(fault, FAULT_INVALID, "axes: %d is out of range for %d dimension%s",
                             axis, rank, rank == 1 ? "" : "s");
        spec->axes[i] = axis < 0 ? axis + rank : axis;
        if (spec_axis_position(spec, (uint32_t)spec->axes[i]) != (int)i)
            return fault_set(fault, FAULT_INVALID, "axes: axis %d is repeated", spec->axes[i]);
    }
    return 0;
}

static int resolve_frames(struct spec *spec, struct fault *fault)
{
    if (!spec->frame)
        return 0;
    if (!spec->hop)
        spec->hop = spec->frame;
    spec->pad_count = spec->pad[0] || spec->pad[1] ? 2 : 0;
    if (geometry_frames(spec) > 0)
        return 0;
    return fault_set(fault, FAULT_INVALID,
                     "frame: takes %" PRIu64 " samples, and axis %d has only %" PRIu64,
                     geometry_taken(spec, 0), spec->axes[0], spec->shape[spec->axes[0]]);
}

static int resolve_lengths(struct spec *spec, struct fault *fault)
{
    bool is_linear = spec_has_filter(spec) && spec->mode != MODE_CIRCULAR;
    spec->length_count = is_linear ? 0 : spec->axis_count;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        if (spec->lengths[i])
            continue;
        uint64_t extent = spec->frame ? spec->frame : spec->shape[spec->axes[i]];
        bool half_spectrum = spec_halves(spec, TAKES_HALF, i);
        if (extent < (half_spectrum ? 2 : 1))
            return fault_set(fault, FAULT_INVALID,
                             "shape: axis %d has size %" PRIu64 ", which gives a transform of no "
                             "points%s",
                             spec->axes[i], extent, is_linear ? "" : "; set lengths");
        if (!is_linear)
            spec->lengths[i] = half_spectrum ? 2 * (extent - 1) : extent;
    }
    uint64_t bytes;
    return spec_array_bytes("lengths", DTYPE_U8, spec->lengths, spec->length_count, &bytes, fault);
}

static int check_overlap_add(const struct spec *spec, struct fault *fault)
{
    if (!spec->overlap_add)
        return 0;
    if (spec->overlap_add > spec->lengths[0])
        return fault_set(fault, FAULT_INVALID, "overlap_add: is over a frame's %" PRIu64 " samples",
                         spec->lengths[0]);
    const uint64_t sizes[] = { spec->shape[spec->axes[0] - 1], spec->lengths[0] };
    uint64_t bytes;
    if (sizes[0] == 0 || spec->shape[spec->axes[0]] == 0)
        return fault_set(fault, FAULT_INVALID, "overlap_add: the input has no frames to add");
    return spec_array_bytes("overlap_add", DTYPE_U8, sizes, 2, &bytes, fault);
}

static int check_filter_spectrum(const struct spec *spec, struct fault *fault)
{
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        bool is_half = spec->filter_domain == DOMAIN_HALF_SPECTRUM && i + 1 == spec->axis_count;
        uint64_t bins = is_half ? spec->lengths[i] / 2 + 1 : spec->lengths[i];
        if (geometry_filter_size(spec, i) != bins)
            return fault_set(fault, FAULT_INVALID,
                             "filter_shape: the circle's %s has %" PRIu64 " bins along axis %d",
                             domain_names[spec->filter_domain], bins, spec->axes[i]);
    }
    return 0;
}

static int resolve_type(struct spec *spec, struct fault *fault)
{
    if (spec_is_real_to_real(spec) && !spec->type)
        spec->type = DEFAULT_TYPE;
    for (uint32_t i = 0; i < spec->axis_count && spec->type == 1; i++) {
        if (spec->lengths[i] < 2 && !transform_has(spec->transform, IS_SINE))
            return fault_set(fault, FAULT_INVALID,
                             "type: a DCT of type 1 needs two points, and axis %d has one",
                             spec->axes[i]);
        if (spec->lengths[i] > MOST_TYPE_1_POINTS)
            return fault_set(fault, FAULT_TOO_LARGE,
                             "type: 1 takes at most 2^30 points, and axis %d has %" PRIu64,
                             spec->axes[i], spec->lengths[i]);
    }
    return 0;
}

static int resolve_filter(struct spec *spec, struct fault *fault)
{
    if (!spec_has_filter(spec))
        return 0;
    if (!spec->filter_dtype)
        spec->filter_dtype = dtype_of(dtype_is_complex(spec->dtype), dtype_is_double(spec->dtype));
    if (spec->filter_domain && check_filter_spectrum(spec, fault))
        return fault->code;
    bool is_shorter = false, is_longer = false;
    uint64_t full[SPEC_MAX_AXES], bytes;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        uint64_t filter = geometry_filter_size(spec, i);
        uint64_t signal = spec->mode == MODE_CIRCULAR ? spec->lengths[i] : geometry_taken(spec, i);
        is_shorter |= filter < signal;
        is_longer |= filter > signal;
        full[i] = signal + filter - 1;
    }
    if (spec_array_bytes("filter_shape", DTYPE_U8, spec->filter_shape, spec->filter_rank, &bytes,
                         fault) ||
        spec_array_bytes("filter_shape", DTYPE_U8, full, spec->axis_count, &bytes, fault))
        return fault->code;
    if (spec->mode == MODE_CIRCULAR && is_longer)
        return fault_set(fault, FAULT_INVALID,
                         "filter_shape: is longer than the circle; set lengths");
    if (spec->mode == MODE_VALID && is_shorter && is_longer)
        return fault_set(
            fault, FAULT_INVALID,
            "mode: valid needs one of the two to be as large as the other on all axes");
    return 0;
}

static int resolve_bins(struct spec *spec, struct fault *fault)
{
    spec->first_bin_count = spec->bin_count = 0;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        uint64_t given = geometry_given(spec, i), first = spec->first_bin[i];
        if (first >= given || spec->bins[i] > given - first)
            return fault_set(fault, FAULT_INVALID, "%s: the result has %" PRIu64 " along axis %d",
                             first >= given ? "first_bin" : "bins", given, spec->axes[i]);
        if (first)
            spec->first_bin_count = spec->axis_count;
        if (spec->bins[i])
            spec->bin_count = spec->axis_count;
    }
    uint64_t kept = geometry_kept(spec, spec->axis_count - 1);
    if (spec->average > kept)
        return fault_set(fault, FAULT_INVALID,
                         "average: the result has only %" PRIu64 " to average", kept);
    return 0;
}

static int check_terms(const struct spec *spec, struct fault *fault)
{
    if ((spec->tunings || spec->correct_phase) && spec->taps > 1 &&
        saturated_product(spec->taps, divide_up(spec->lengths[0], spec->frame)) > MOST_TERMS)
        return fault_set(
            fault, FAULT_INVALID,
            "taps: times lengths / frame, at most 16,384 with tunings or correct_phase");
    if (spec->overlap_add && divide_up(spec->lengths[0], spec->overlap_add) > MOST_TERMS)
        return fault_set(fault, FAULT_INVALID, "overlap_add: over 16,384 frames would overlap");
    if ((spec->block || spec->decimate) &&
        saturated_product(geometry_blocks(spec).partitions, larger(spec->decimate, 1)) > MOST_TERMS)
        return fault_set(fault, FAULT_INVALID,
                         "%s: the filter's partitions times decimate are over 16,384",
                         spec->decimate > MOST_TERMS ? "decimate" : "block");
    return 0;
}

/* A reduction or a crop can make the result small though the work is not. */
static int check_work(const struct spec *spec, struct fault *fault)
{
    uint64_t sizes[SPEC_MAX_RANK + 2], bytes;
    memcpy(sizes, spec->shape, sizeof spec->shape);
    for (uint32_t i = 0; i < spec->axis_count; i++)
        sizes[spec->axes[i]] = larger(larger(geometry_taken(spec, i), geometry_given(spec, i)),
                                      spec_has_filter(spec) ? geometry_filter_size(spec, i) : 0);
    if (spec->overlap_add)
        sizes[spec->axes[0]] = larger(geometry_taken(spec, 0), spec->lengths[0]);
    if (spec->cross)
        sizes[spec->channel_axis] = geometry_pairs(spec);
    sizes[spec->rank] = spec->frame ? geometry_frames(spec) : 1;
    sizes[spec->rank + 1] = geometry_templates(spec);
    return spec_array_bytes(spec->frame ? "frame" : "lengths", DTYPE_U8, sizes, spec->rank + 2,
                            &bytes, fault);
}

int spec_resolve(struct spec *spec, struct layout *layout, struct fault *fault)
{
    uint64_t bytes;
    *layout = (struct layout){ 0 };
    if (spec_check_ranges(spec, fault) || resolve_axes(spec, fault) ||
        spec_array_bytes("shape", spec->dtype, spec->shape, spec->rank, &bytes, fault) ||
        spec_check_combination(spec, fault) || resolve_frames(spec, fault) ||
        resolve_lengths(spec, fault) || check_overlap_add(spec, fault) ||
        resolve_type(spec, fault) || resolve_filter(spec, fault) || resolve_bins(spec, fault) ||
        check_terms(spec, fault) || check_work(spec, fault))
        return fault->code;
    return geometry_layout(spec, layout, fault);
}

int spec_set_rows(struct spec *spec, uint64_t rows, struct layout *layout, struct fault *fault)
{
    if (spec_axis_position(spec, 0) >= 0 && spec->length_count && !spec->frame)
        return fault_set(fault, FAULT_INVALID, "rows: the plan transforms axis 0");
    spec->shape[0] = rows;
    return spec_resolve(spec, layout, fault);
}

int spec_check_overlap(const struct spec *spec, const struct layout *layout, uintptr_t input,
                       uintptr_t output, struct fault *fault)
{
    bool apart = input + layout->input_bytes <= output || output + layout->output_bytes <= input;
    if (apart || layout->input_bytes == 0 || layout->output_bytes == 0)
        return 0;
    if (input != output)
        return fault_set(fault, FAULT_INVALID, "output: partly overlaps the input");
    if (layout->dtype != spec->dtype || !dtype_is_complex(spec->dtype) || spec_has_filter(spec) ||
        spec->frame || spec->reduce || spec->header || spec->cross || spec->tunings ||
        spec->overlap_add ||
        memcmp(layout->shape, spec->shape, spec->rank * sizeof *spec->shape) != 0)
        return fault_set(fault, FAULT_INVALID,
                         "output: overlaps the input, and only a complex FFT that keeps its shape "
                         "runs in place");
    return 0;
}

int spec_check_offset(const char *field, uint64_t offset, uint32_t dtype, struct fault *fault)
{
    if (is_multiple(offset, dtype_alignment(dtype)))
        return 0;
    return fault_set(fault, FAULT_INVALID, "%s: offset %" PRIu64 " is not a multiple of %u", field,
                     offset, dtype_alignment(dtype));
}
