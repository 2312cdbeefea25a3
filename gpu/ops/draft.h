/* A chain while its spec is being lowered. */
#ifndef GPU_OPS_DRAFT_H
#define GPU_OPS_DRAFT_H

#include "gpu/chain/chain.h"

#define LAST_AXIS (STAGE_AXES - 1)

struct draft {
    struct chain *chain;
    const struct spec *spec;
    int roles[SPEC_MAX_AXES];         /* of the spec's axes */
    uint64_t lengths[STAGE_AXES];     /* of the transform, by role */
    uint64_t fft_lengths[STAGE_AXES]; /* the same, but for a DCT or DST of type 1 */
    bool has_blocks;                  /* a long convolution, by overlap-save */
    struct blocks blocks;
    int averaged_role;       /* that of the last listed axis */
    uint64_t inner_channels; /* to each index of `channel_axis` */

    /* What the ops so far hand to the next. */
    int8_t newest; /* the array with the newest values */
    int8_t means;  /* that have yet to be subtracted, or ARRAY_NONE */
    bool is_per_template, are_crossed;
    struct op_values values; /* what has yet to be taken of the FFT's result */
};

static inline uint64_t axes_product(const uint64_t sizes[STAGE_AXES])
{
    return sizes[0] * sizes[1] * sizes[2];
}

/* The type of the forward DCT or DST that a spec computes, or 0. Types 2 and 3 undo each other. */
static inline uint8_t forward_type(const struct spec *spec)
{
    bool swaps = transform_has(spec->transform, IS_INVERSE) && (spec->type == 2 || spec->type == 3);
    return (uint8_t)(swaps ? 5 - spec->type : spec->type);
}

static inline uint64_t complex_bytes(const struct chain *chain)
{
    return dtype_bytes(dtype_of(true, chain->fft.is_double));
}

#endif
