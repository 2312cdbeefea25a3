/* The job spec: what a job computes, and the shape of its result. */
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
    TRANSFORM_COUNT
};
enum norm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD, NORM_COUNT };

struct spec {
    uint32_t transform, dtype, norm;
    uint32_t rank, axis_count, length_count;
    uint64_t shape[SPEC_MAX_RANK];
    int32_t axes[SPEC_MAX_AXES];
    uint64_t lengths[SPEC_MAX_AXES]; /* 0: the default */
};

struct layout {
    uint64_t input_bytes, output_bytes;
    uint32_t dtype, rank; /* of the output, as is the shape */
    uint64_t shape[SPEC_MAX_RANK];
};

/* Checks a spec that may hold any values, makes its axes non-negative and fills in its defaults.
 * Resolving a resolved spec changes nothing. */
int spec_resolve(struct spec *spec, struct layout *layout, struct fault *fault);

/* Replaces shape[0] of a resolved spec, which must not transform that axis. */
int spec_set_rows(struct spec *spec, uint64_t rows, struct layout *layout, struct fault *fault);

/* Refuses input and output at these addresses if they overlap, unless the job runs in place. */
int spec_check_overlap(const struct spec *spec, const struct layout *layout, uintptr_t input,
                       uintptr_t output, struct fault *fault);

/* Where `axis` stands in a resolved spec's axes, or -1. */
int spec_axis_position(const struct spec *spec, uint32_t axis);

#endif
