/* The questions about a spec that its geometry, its rules and its resolving all ask. */
#include <inttypes.h>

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

int spec_add_headers(const char *field, struct packets packets, uint64_t *bytes,
                     struct fault *fault)
{
    if (!packets.payload)
        return 0;
    if (*bytes % packets.payload)
        return fault_set(fault, FAULT_INVALID,
                         "%s: the samples' %" PRIu64 " bytes are not whole packets of %" PRIu64,
                         field, *bytes, packets.payload);
    const uint64_t whole[] = { *bytes / packets.payload, packets.header + packets.payload };
    return spec_array_bytes("header", DTYPE_U8, whole, 2, bytes, fault);
}

bool spec_is_running_filter(const struct spec *spec)
{
    return spec_has_filter(spec) && spec->axis_count == 1 && spec->mode != MODE_CIRCULAR &&
           !spec->frame && !spec->window && !spec->remove_mean && !spec->reduce &&
           !spec_searches(spec);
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
    if (spec->tunings || spec->filter_domain)
        return spec->filter_domain == DOMAIN_HALF_SPECTRUM;
    return !dtype_is_complex(spec->dtype) &&
           !(spec->filter_dtype && dtype_is_complex(spec->filter_dtype));
}
