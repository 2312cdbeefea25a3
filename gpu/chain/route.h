/* How a chunk passes through the device, and the room that takes. */
#ifndef GPU_CHAIN_ROUTE_H
#define GPU_CHAIN_ROUTE_H

#include "gpu/chain/cut.h"

#define DEVICE_ALIGNMENT 256

/* The arrays that a lane's chunks share. The plan's work area follows them. */
enum scratch {
    SCRATCH_SIGNAL,
    SCRATCH_SPECTRUM,
    SCRATCH_PRODUCT,
    SCRATCH_ROWS,
    SCRATCH_MEANS,
    SCRATCH_PRESUMS,
    SCRATCH_PARTIALS,
    SCRATCH_WORK,
};

struct route {
    bool is_direct; /* no copies: the device reads and writes host memory */
    bool is_merged; /* a kernel gathers several jobs from host memory, and another scatters them */
    bool loads, stores;
    uint64_t slot_input, slot_output;
    uint64_t scratch_at[SCRATCH_WORK + 1];
    uint64_t partials;
};

/* The transforms that the scratch arrays hold. */
uint64_t route_scratch_count(const struct cut *cut);

/* Works out the room for a route whose flags are set. */
void route_size(struct route *route, const struct chain *chain, const struct cut *cut);

/* The route through a slot, which every job can take. */
struct route route_copied(const struct chain *chain, const struct cut *cut);

static inline bool route_is_copied(const struct route *route)
{
    return !route->is_direct && !route->is_merged;
}

uint64_t route_slot_bytes(const struct route *route);
uint64_t route_scratch_bytes(const struct route *route);

#endif
