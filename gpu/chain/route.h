/* How a chunk passes through the device, and the room that takes. */
#ifndef GPU_CHAIN_ROUTE_H
#define GPU_CHAIN_ROUTE_H

#include "gpu/chain/cut.h"

#define DEVICE_ALIGNMENT 256

struct route {
    /* Each operand is used where it lies, or else copied through the slot. */
    bool input_is_direct, output_is_direct;
    bool gathers, scatters; /* that copy is by a kernel, from or to a device array */
    bool is_merged;         /* it is a batch of jobs, which kernels copy from and to host memory */
    bool loads, stores;     /* else the FFT uses the client's array, and that op is left out */
    uint64_t slot_input, slot_output;
    /* The scratch memory, which a lane's chunks share: each op's array, then the folds' partial
     * results. The plan's work area follows it. */
    uint64_t array_at[CHAIN_MAX_OPS], partials_at, scratch_bytes;
    uint64_t partials;
};

/* The places in the list of the first and the last op that run. */
static inline int route_first_op(const struct route *route)
{
    return route->loads ? 0 : 1;
}

static inline int route_last_op(const struct route *route, const struct chain *chain)
{
    return (int)chain->op_count - (route->stores ? 1 : 2);
}

/* The transforms that the scratch arrays of a round hold, and those of the forward FFT. */
uint64_t route_scratch_count(const struct cut *cut);
uint64_t route_forward_count(const struct chain *chain, const struct cut *cut);

/* Works out the room for a route whose flags are set. */
void route_size(struct route *route, const struct chain *chain, const struct cut *cut);

/* The route through a slot, which every job can take. */
struct route route_copied(const struct chain *chain, const struct cut *cut);

static inline bool route_uploads(const struct route *route)
{
    return !route->input_is_direct && !route->gathers && !route->is_merged;
}

static inline bool route_downloads(const struct route *route)
{
    return !route->output_is_direct && !route->scatters && !route->is_merged;
}

uint64_t route_slot_bytes(const struct route *route);
uint64_t route_scratch_bytes(const struct route *route);

#endif
