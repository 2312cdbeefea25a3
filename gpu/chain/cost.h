/* What work costs, in bytes that take as long to cross the link. Chunks are cut by it, and devices
 * are shared by it. The link carries both ways at once and the device computes meanwhile, so the
 * greatest of the three counts. */
#ifndef GPU_CHAIN_COST_H
#define GPU_CHAIN_COST_H

#include "gpu/chain/chain.h"

/* A device goes through this many bytes of an FFT's array while one crosses the link. */
#define FFT_BYTES_PER_LINK_BYTE 4

/* The most that a part of this size costs, wherever in the job it lies. */
uint64_t cost_of_part(const struct chain *chain, struct part size);

/* What one more step adds to a part that has all channels and templates: to its cost, and to the
 * larger of its two sides. */
uint64_t cost_of_step(const struct chain *chain);
uint64_t cost_step_bytes(const struct chain *chain);

uint64_t cost_of_plane_copies(const struct chain *chain);

/* Whether parts of this size pass state on to later ones. */
bool cost_passes_state(const struct chain *chain, struct part size);

#endif
