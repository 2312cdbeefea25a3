/* How a job is cut into chunks, and how much device memory a chunk needs. */
#ifndef GPU_CUT_H
#define GPU_CUT_H

#include "gpu/chain.h"

#define DEVICE_ALIGNMENT 256

/* What holds for every device of the daemon. */
struct cut_rules {
    uint64_t slot_size, budget;
    bool fixes_count;
};

struct cut {
    uint64_t planes, steps; /* of a full chunk */
    struct fft_key fft;     /* one plan serves all of a job's chunks */
};

struct cut cut_choose(const struct chain *chain, const struct cut_rules *rules);

/* The chunk after `part`; the first for a zeroed one. It has no planes once the job is done. */
struct part cut_next(const struct chain *chain, const struct cut *cut, struct part part);

/* How a chunk passes through the device, and the room that takes. */
struct route {
    bool is_direct; /* no copies: the device reads and writes host memory */
    bool loads, stores;
    uint64_t slot_input, slot_output;
    uint64_t scratch_input, scratch_output;
};

/* Works out the room for a route whose first three fields are set. */
void cut_size_route(const struct chain *chain, const struct cut *cut, struct route *route);

/* The route through a slot, which every job can take. */
struct route cut_copied_route(const struct chain *chain, const struct cut *cut);

uint64_t route_slot_bytes(const struct route *route);
uint64_t route_scratch_bytes(const struct route *route);

#endif
