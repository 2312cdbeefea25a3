/* Where a part of a job lies in one of the client's two arrays. */
#ifndef GPU_CHAIN_EXTENT_H
#define GPU_CHAIN_EXTENT_H

#include "gpu/chain/chain.h"

/* Rows of `width` bytes from `offset` on, which repeat along each level, innermost first. One that
 * is contiguous has no levels. On the device its rows follow one another, but for the gaps that a
 * stream's carried and new samples leave for each other. */
struct extent {
    uint64_t offset, device_offset, width;
    uint32_t rank;
    struct {
        uint64_t count, pitch, device_pitch;
    } levels[CHAIN_MAX_DIMS + 1];
};

struct extent extent_of(const struct chain *chain, const struct chain_side *side, struct part part);

/* The most that a part of this size covers, wherever it lies. The offset means nothing. */
struct extent extent_at_most(const struct chain *chain, const struct chain_side *side,
                             struct part size);

/* What a part reads of the job's own input, and of the samples that a stream carried, whose planes
 * lie `plane_units` apart. */
struct extent extent_of_input(const struct chain *chain, struct part part);
struct extent extent_of_carry(const struct chain *chain, struct part part, uint64_t plane_units);

/* A copy takes the rows of one level. This is the level that needs the fewest copies. */
uint32_t extent_copied_level(const struct extent *extent);

uint64_t extent_rows(const struct extent *extent);
uint64_t extent_bytes(const struct extent *extent);
/* The offset just past its last byte; 0 if it has none. */
uint64_t extent_end(const struct extent *extent);

#endif
