/* A spec compiled into the work that a device does: load, FFT, store. No device is involved. */
#ifndef GPU_CHAIN_H
#define GPU_CHAIN_H

#include "gpu/backend.h"
#include "protocol/spec.h"

#define CHAIN_MAX_DIMS (STAGE_AXES + STAGE_BATCH_DIMS)
#define CHAIN_BATCH (-1)

/* One of the client's two arrays, and the FFT's array on the same side. */
struct chain_side {
    uint32_t dtype, fft_dtype;
    uint64_t shape[CHAIN_MAX_DIMS];
    uint64_t fft_size[STAGE_AXES];
    uint64_t fft_bytes;         /* of one transform */
    uint64_t bands, step_bytes; /* a plane is [bands][steps][step_bytes] */
    bool needs_stage;           /* the FFT cannot use the client's array as it is */
    bool is_reordered;          /* the stage does not go through the client's array in order */
};

/* Neighbouring batch dimensions are merged. Dimension 0 counts planes: the contiguous, independent
 * parts of the job. Its steps are the longest batch dimension inside a plane, if there is one. */
struct chain {
    uint32_t rank, step_dim;
    int8_t role[CHAIN_MAX_DIMS]; /* an axis of the FFT's array, or CHAIN_BATCH */
    uint64_t planes, steps, transforms_per_step;
    struct chain_side input, output;
    struct fft_key fft; /* without its count; rank 0 when every length is 1 */
    uint64_t real_length;
    double scale;
};

/* Some whole planes, or some steps of one plane. */
struct part {
    uint64_t plane, planes, step, steps;
};

void chain_compile(struct chain *chain, const struct spec *spec, const struct layout *layout);

uint64_t chain_transforms(const struct chain *chain, struct part part);

/* Where a part lies in the client's array. On the device its rows follow one another. */
struct extent {
    uint64_t offset, width, height, pitch;
};
struct extent chain_extent(const struct chain *chain, const struct chain_side *side,
                           struct part part);

/* The load or the store of a part, with its source and target left to fill in. */
struct stage chain_stage(const struct chain *chain, enum stage_kind kind, struct part part);

#endif
