/* A ring of three slots, with the device memory that they and their shared scratch take. */
#ifndef GPU_WORKER_LANE_H
#define GPU_WORKER_LANE_H

#include "gpu/worker/pipeline.h"

#define LANE_SLOTS 3

struct lane_shape {
    uint64_t slot_bytes, scratch_bytes;
    unsigned depth; /* how many slots have memory */
};

/* What a lane waits for, as the watchdog reads it from another thread. */
struct lane_wait {
    _Atomic uint64_t since; /* for its oldest chunk, or for memory; else 0 */
    /* The job that it then waits for, or NULL. It changes before that job can be collected. */
    const struct job *_Atomic job;
};

struct lane {
    enum backlog backlog;
    struct slot slots[LANE_SLOTS];
    unsigned oldest, running;
    bool is_holding; /* the next slot has a chunk that waits for memory */
    struct lane_shape shape;
    unsigned next_place; /* the part of the memory that the next slot gets */
    char *memory;
    _Atomic uint64_t capacity, allocations;
    struct lane_wait wait;
};

int lane_open(struct lane *lane, enum backlog backlog, const struct target *target,
              struct fault *fault);
void lane_close(struct lane *lane, const struct target *target);

/* The slot that the next chunk goes into, or NULL while the lane is full. */
struct slot *lane_free_slot(struct lane *lane);
void lane_launch(struct lane *lane, const struct target *target);

/* The slot that finishes next, or NULL; lane_retire() frees it. */
struct slot *lane_oldest_slot(struct lane *lane);
void lane_retire(struct lane *lane);

uint64_t lane_shape_bytes(struct lane_shape shape);

/* The deepest shape for a route within `room`. Its depth is 0 if not even one slot fits. */
struct lane_shape lane_shape_for(const struct route *route, const struct plan *plan, uint64_t room);

bool lane_has_shape(const struct lane *lane, struct lane_shape need);

/* `need`, enlarged to serve what the lane serves now as well, if `room` allows. */
struct lane_shape lane_grown_shape(const struct lane *lane, struct lane_shape need, uint64_t room);

/* Both need a lane with nothing running. After a failure it has no memory. */
int lane_reshape(struct lane *lane, const struct target *target, struct lane_shape shape,
                 struct fault *fault);
void lane_free_memory(struct lane *lane, const struct target *target);

#endif
