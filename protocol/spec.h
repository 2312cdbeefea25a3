/* The job spec: what a job computes, and the shape of its result. A zero member is its default. */
#ifndef PROTOCOL_SPEC_H
#define PROTOCOL_SPEC_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol/dtype.h"
#include "protocol/fault.h"

#define SPEC_MAX_RANK 8
#define SPEC_MAX_AXES 3
/* Far above any memory, and far enough below 2^64 that sums of sizes cannot wrap. */
#define SPEC_MAX_ELEMENTS (UINT64_C(1) << 48)

/* The values are those of the public header. */
enum transform {
    TRANSFORM_FFT = 1,
    TRANSFORM_IFFT,
    TRANSFORM_RFFT,
    TRANSFORM_IRFFT,
    TRANSFORM_CONVOLVE,
    TRANSFORM_CORRELATE,
    TRANSFORM_COUNT
};
enum norm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD, NORM_DENSITY, NORM_SPECTRUM, NORM_COUNT };
enum window {
    WINDOW_BOXCAR,
    WINDOW_OWN,
    WINDOW_HANN,
    WINDOW_HAMMING,
    WINDOW_BLACKMAN,
    WINDOW_BLACKMANHARRIS,
    WINDOW_NUTTALL,
    WINDOW_FLATTOP,
    WINDOW_BARTLETT,
    WINDOW_TUKEY,
    WINDOW_KAISER,
    WINDOW_COUNT
};
enum mode { MODE_FULL, MODE_SAME, MODE_VALID, MODE_CIRCULAR, MODE_COUNT };
enum form { FORM_PLAIN, FORM_MAGNITUDE, FORM_POWER, FORM_DB, FORM_COUNT };
enum reduce {
    REDUCE_NONE,
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_MEAN_MAX,
    REDUCE_COUNT
};

/* A list's count is 0 where it was not given. */
struct spec {
    uint32_t transform, dtype, norm;
    uint32_t rank, axis_count, length_count;
    uint64_t shape[SPEC_MAX_RANK];
    int32_t axes[SPEC_MAX_AXES];
    uint64_t lengths[SPEC_MAX_AXES];

    double offset, gain;
    uint64_t frame, hop, taps;
    uint64_t pad[2];
    uint32_t pad_count, window;
    double window_parameter;
    bool remove_mean, ifftshift;

    uint32_t filter_dtype, filter_rank, mode;
    uint64_t filter_shape[SPEC_MAX_AXES + 1];
    bool whiten;

    uint32_t form, reduce;
    uint64_t group;
    double scale;
    uint32_t first_bin_count, bin_count;
    uint64_t first_bin[SPEC_MAX_AXES], bins[SPEC_MAX_AXES];
    bool one_sided, fftshift, peak;
};

struct layout {
    uint64_t input_bytes, output_bytes;
    uint32_t dtype, rank; /* of the output, as is the shape */
    uint64_t shape[SPEC_MAX_RANK];
    int32_t time_dim; /* the one that grows with a longer signal, or -1 */
};

/* Checks a spec that may hold any values, makes its axes non-negative and fills in its defaults.
 * Resolving a resolved spec changes nothing. */
int spec_resolve(struct spec *spec, struct layout *layout, struct fault *fault);

/* Replaces shape[0] of a resolved spec, which must not transform that axis as a whole. */
int spec_set_rows(struct spec *spec, uint64_t rows, struct layout *layout, struct fault *fault);

/* Refuses input and output at these addresses if they overlap, unless the job runs in place. */
int spec_check_overlap(const struct spec *spec, const struct layout *layout, uintptr_t input,
                       uintptr_t output, struct fault *fault);

/* Refuses an offset in a shared buffer at which samples cannot start, naming `field`. */
int spec_check_offset(const char *field, uint64_t offset, uint32_t dtype, struct fault *fault);

/* Where `axis` stands in a resolved spec's axes, or -1. */
int spec_axis_position(const struct spec *spec, uint32_t axis);

static inline bool spec_has_filter(const struct spec *spec)
{
    return spec->transform >= TRANSFORM_CONVOLVE;
}

/* Whether the transform's values are real, before their form is taken. */
bool spec_gives_real(const struct spec *spec);

/* The bytes of an array, or FAULT_TOO_LARGE naming `field`. */
int spec_array_bytes(const char *field, uint32_t dtype, const uint64_t *shape, uint32_t rank,
                     uint64_t *bytes, struct fault *fault);

#endif
