/* The questions about a spec that its geometry, its rules and its resolving all ask. */
#include "protocol/common/sizes.h"
#include "protocol/spec.h"

/* Empty dimensions count as 1 for the limit, so that every partial product is within it too. */
int spec_array_bytes(const char *field, uint32_t dtype, const uint64_t *shape, uint32_t rank,
                     uint64_t *bytes, struct fault *fault)
{
    uint64_t product = 1;
    bool empty = false;
    for (uint32_t i = 0; i < rank; i++) {
        empty |= shape[i] == 0;
        if (__builtin_mul_overflow(product, larger(shape[i], 1), &product) ||
            product > SPEC_MAX_ELEMENTS)
            return fault_set(fault, FAULT_TOO_LARGE, "%s: gives more than 2^48 elements", field);
    }
    *bytes = empty ? 0 : dtype_array_bytes(dtype, product);
    return 0;
}

int spec_axis_position(const struct spec *spec, uint32_t axis)
{
    for (uint32_t i = 0; i < spec->axis_count; i++)
        if (spec->axes[i] == (int32_t)axis)
            return (int)i;
    return -1;
}

bool spec_gives_real(const struct spec *spec)
{
    if (!spec_has_filter(spec))
        return transform_has(spec->transform, TAKES_HALF | IS_REAL_TO_REAL);
    return !dtype_is_complex(spec->dtype) &&
           !(spec->filter_dtype && dtype_is_complex(spec->filter_dtype));
}
