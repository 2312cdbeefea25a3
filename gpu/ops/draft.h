/* A chain while its spec is being lowered. */
#ifndef GPU_OPS_DRAFT_H
#define GPU_OPS_DRAFT_H

#include "gpu/chain/chain.h"

#define LAST_AXIS (STAGE_AXES - 1)

struct draft {
    struct chain *chain;
    const struct spec *spec;
    int roles[SPEC_MAX_AXES];     /* of the spec's axes */
    uint64_t lengths[STAGE_AXES]; /* of the FFT, by role */
    bool has_blocks;              /* a long convolution, by overlap-save */

    /* What the ops so far hand to the next. */
    int8_t newest; /* the array with the newest values */
    int8_t means;  /* that have yet to be subtracted, or ARRAY_NONE */
    bool is_per_template;
    struct op_values values; /* what has yet to be taken of the FFT's result */
};

static inline uint64_t axes_product(const uint64_t sizes[STAGE_AXES])
{
    return sizes[0] * sizes[1] * sizes[2];
}

static inline uint64_t complex_bytes(const struct chain *chain)
{
    return dtype_bytes(dtype_of(true, chain->fft.is_double));
}

#endif
