/* The parts of a stage's description that all ops share. */
#ifndef GPU_OPS_VIEWS_H
#define GPU_OPS_VIEWS_H

#include "gpu/ops/draft.h"

/* A stage from and to the FFT's array on this side, with no view yet. */
struct stage stage_on(const struct chain *chain, const struct chain_side *side,
                      enum stage_kind kind);

/* A load of dense lines of `points` into the FFT's array on this side. */
struct stage stage_dense_load(const struct chain *chain, const struct chain_side *side,
                              uint64_t points, uint64_t transforms);

/* The phases of a part's samples, for an op that tunes them down or corrects them. */
struct stage_mix mix_of_part(const struct chain *chain, const struct chain_op *op,
                             struct part part);

/* A map that writes `written` points along each axis of each transform. */
void stage_set_lines(struct stage *stage, uint64_t transforms, const uint64_t *written);

/* Dimensions are added from the innermost, and leave out those that have no choice. */
void view_add_batch(struct stage_view *view, uint64_t extent, uint64_t stride);

/* Views a part of one of the client's arrays, and returns the elements of one layer of a plane. Its
 * transforms are in the order [step][channel], however they lie. The planes are left to the caller.
 */
uint64_t view_plane(struct stage_view *view, const struct chain *chain,
                    const struct chain_side *side, struct part part);

#endif
