#include "protocol/spec.h"

#include <inttypes.h>
#include <string.h>

static int check_range(const char *field, uint32_t value, uint32_t least, uint32_t most,
                       struct fault *fault)
{
    if (value >= least && value <= most)
        return 0;
    return fault_set(fault, FAULT_INVALID, "%s: %u is outside %u to %u", field, value, least, most);
}

static int check_kinds(const struct spec *spec, struct fault *fault)
{
    if (check_range("transform", spec->transform, 1, TRANSFORM_COUNT - 1, fault) ||
        check_range("dtype", spec->dtype, 1, DTYPE_COUNT - 1, fault) ||
        check_range("norm", spec->norm, 0, NORM_COUNT - 1, fault) ||
        check_range("rank", spec->rank, 1, SPEC_MAX_RANK, fault) ||
        check_range("axis_count", spec->axis_count, 0, SPEC_MAX_AXES, fault))
        return fault->code;
    if (spec->transform == TRANSFORM_RFFT && dtype_is_complex(spec->dtype))
        return fault_set(fault, FAULT_INVALID, "dtype: rfft takes real samples, not %s",
                         dtype_names[spec->dtype]);
    return 0;
}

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

static int resolve_lengths(struct spec *spec, struct fault *fault)
{
    if (spec->length_count && spec->length_count != spec->axis_count)
        return fault_set(fault, FAULT_INVALID, "lengths: has %u entries, but axes has %u",
                         spec->length_count, spec->axis_count);
    spec->length_count = spec->axis_count;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        if (spec->lengths[i])
            continue;
        uint64_t extent = spec->shape[spec->axes[i]];
        bool half_spectrum = spec->transform == TRANSFORM_IRFFT && i + 1 == spec->axis_count;
        if (extent < (half_spectrum ? 2 : 1))
            return fault_set(fault, FAULT_INVALID,
                             "shape: axis %d has size %" PRIu64 ", which gives a transform of no "
                             "points; set lengths",
                             spec->axes[i], extent);
        spec->lengths[i] = half_spectrum ? 2 * (extent - 1) : extent;
    }
    return 0;
}

/* Empty dimensions count as 1 for the limit, so that every partial product is within it too. */
static int count_elements(const char *field, const uint64_t *shape, uint32_t rank, uint64_t *count,
                          struct fault *fault)
{
    uint64_t product = 1;
    bool empty = false;
    for (uint32_t i = 0; i < rank; i++) {
        empty |= shape[i] == 0;
        if (__builtin_mul_overflow(product, shape[i] ? shape[i] : 1, &product) ||
            product > SPEC_MAX_ELEMENTS)
            return fault_set(fault, FAULT_TOO_LARGE, "%s: gives more than 2^48 elements", field);
    }
    *count = empty ? 0 : product;
    return 0;
}

int spec_resolve(struct spec *spec, struct layout *layout, struct fault *fault)
{
    uint64_t inputs = 0, outputs = 0;
    *layout = (struct layout){ 0 };
    if (check_kinds(spec, fault) || resolve_axes(spec, fault) ||
        count_elements("shape", spec->shape, spec->rank, &inputs, fault) ||
        resolve_lengths(spec, fault))
        return fault->code;

    layout->rank = spec->rank;
    memcpy(layout->shape, spec->shape, sizeof layout->shape);
    for (uint32_t i = 0; i < spec->axis_count; i++)
        layout->shape[spec->axes[i]] = spec->lengths[i];
    if (spec->transform == TRANSFORM_RFFT) {
        uint32_t last = spec->axis_count - 1;
        layout->shape[spec->axes[last]] = spec->lengths[last] / 2 + 1;
    }
    if (count_elements("lengths", layout->shape, layout->rank, &outputs, fault))
        return fault->code;
    layout->dtype = dtype_of(spec->transform != TRANSFORM_IRFFT, dtype_is_double(spec->dtype));
    layout->input_bytes = inputs * dtype_bytes(spec->dtype);
    layout->output_bytes = outputs * dtype_bytes(layout->dtype);
    return 0;
}

int spec_set_rows(struct spec *spec, uint64_t rows, struct layout *layout, struct fault *fault)
{
    if (spec_axis_position(spec, 0) >= 0)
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
    if (layout->dtype != spec->dtype || !dtype_is_complex(spec->dtype) ||
        memcmp(layout->shape, spec->shape, spec->rank * sizeof *spec->shape) != 0)
        return fault_set(fault, FAULT_INVALID,
                         "output: overlaps the input, and only a complex transform that keeps its "
                         "shape runs in place");
    return 0;
}

int spec_axis_position(const struct spec *spec, uint32_t axis)
{
    for (uint32_t i = 0; i < spec->axis_count; i++)
        if (spec->axes[i] == (int32_t)axis)
            return (int)i;
    return -1;
}
