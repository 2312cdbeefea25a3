#include "client/library/public_spec.h"

#include <string.h>

#include "client/library/error.h"
#include "client/library/sized.h"
#include "protocol/spec_codec.h"

#define SAME(theirs, ours) _Static_assert((int)(theirs) == (int)(ours), #theirs)
SAME(FFTD_MAX_RANK, SPEC_MAX_RANK);
SAME(FFTD_MAX_AXES, SPEC_MAX_AXES);
SAME(FFTD_FFT, TRANSFORM_FFT);
SAME(FFTD_IFFT, TRANSFORM_IFFT);
SAME(FFTD_RFFT, TRANSFORM_RFFT);
SAME(FFTD_IRFFT, TRANSFORM_IRFFT);
SAME(FFTD_F32, DTYPE_F32);
SAME(FFTD_F64, DTYPE_F64);
SAME(FFTD_CF32, DTYPE_CF32);
SAME(FFTD_CF64, DTYPE_CF64);
SAME(FFTD_NORM_BACKWARD, NORM_BACKWARD);
SAME(FFTD_NORM_ORTHO, NORM_ORTHO);
SAME(FFTD_NORM_FORWARD, NORM_FORWARD);

/* Ignoring them would transform the wrong axes for a caller who forgot the count. */
static int refuse_uncounted_axes(const struct fftd_spec *given)
{
    for (uint32_t i = given->axis_count; i < FFTD_MAX_AXES; i++)
        if (given->axes[i] || (i > 0 && given->lengths[i]))
            return fault_set(error_latest(), FAULT_INVALID, "axis_count: is %u, but %s[%u] is set",
                             given->axis_count, given->axes[i] ? "axes" : "lengths", i);
    return 0;
}

int public_spec_read(const struct fftd_spec *theirs, struct spec *spec, struct layout *layout)
{
    struct fftd_spec given;
    if (sized_read(&given, sizeof given, theirs, "spec") || refuse_uncounted_axes(&given))
        return FAULT_INVALID;
    *spec = (struct spec){ .transform = given.transform,
                           .dtype = given.dtype,
                           .norm = given.norm,
                           .rank = given.rank,
                           .axis_count = given.axis_count };
    for (uint32_t i = 0; i < given.rank && i < FFTD_MAX_RANK; i++)
        spec->shape[i] = given.shape[i];
    memcpy(spec->axes, given.axes, sizeof spec->axes);
    memcpy(spec->lengths, given.lengths, sizeof spec->lengths);
    return spec_resolve(spec, layout, error_latest());
}

static struct fftd_spec to_public(const struct spec *spec)
{
    struct fftd_spec result = { .size = sizeof result,
                                .transform = spec->transform,
                                .dtype = spec->dtype,
                                .norm = spec->norm,
                                .rank = spec->rank,
                                .axis_count = spec->axis_count };
    memcpy(result.shape, spec->shape, sizeof result.shape);
    memcpy(result.axes, spec->axes, sizeof result.axes);
    memcpy(result.lengths, spec->lengths, sizeof result.lengths);
    return result;
}

/* Whether the first `size` bytes of a resolved spec still describe the same job. */
static bool fits_in(const struct fftd_spec *whole, size_t size)
{
    struct fftd_spec cut = *whole;
    struct spec spec;
    struct layout layout;
    if (size >= sizeof cut)
        return true;
    cut.size = size;
    if (public_spec_read(&cut, &spec, &layout))
        return false;
    cut = to_public(&spec);
    return memcmp(&cut, whole, sizeof cut) == 0;
}

int fftd_spec_parse(const char *text, struct fftd_spec *spec)
{
    struct spec parsed;
    struct layout layout;
    int code = text ? sized_check(spec, "spec") : error_null("text");
    if (!code)
        code = spec_parse(text, &parsed, &layout, error_latest());
    if (code)
        return code;
    struct fftd_spec whole = to_public(&parsed);
    if (!fits_in(&whole, spec->size))
        return fault_set(error_latest(), FAULT_INVALID, "spec.size: %zu bytes cannot hold \"%s\"",
                         spec->size, text);
    sized_write(spec, &whole, sizeof whole);
    return 0;
}

int fftd_spec_layout(const struct fftd_spec *spec, struct fftd_layout *layout)
{
    struct spec resolved;
    struct layout found;
    int code = sized_check(layout, "layout");
    if (!code)
        code = public_spec_read(spec, &resolved, &found);
    if (code)
        return code;
    struct fftd_layout result = { .input_bytes = found.input_bytes,
                                  .output_bytes = found.output_bytes,
                                  .dtype = found.dtype,
                                  .rank = found.rank };
    memcpy(result.shape, found.shape, sizeof result.shape);
    sized_write(layout, &result, sizeof result);
    return 0;
}
