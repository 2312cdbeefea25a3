/* The thread that feeds one device: it pulls chunks from the scheduler into three lanes. */
#ifndef GPU_WORKER_WORKER_H
#define GPU_WORKER_WORKER_H

#include "gpu/plans/plan_cache.h"
#include "gpu/worker/block_cache.h"
#include "gpu/worker/building.h"
#include "gpu/worker/fused_lane.h"

struct worker_options {
    uint64_t memory_budget; /* 0: half of the device's */
    uint64_t pin_slice;
    uint64_t plan_cache_count, plan_cache_bytes;
    bool fuses;
};

/* Other threads may read the atomic members, and those that worker_start() sets. */
struct worker {
    _Atomic int number;
    unsigned device_index;
    struct device_identity identity;
    struct target target;
    struct scheduler *scheduler;
    struct compiler *compiler;
    struct worker_options options;
    uint64_t bulk_budget;    /* for all but the express and fused lanes: see room.h */
    uint64_t promised_bytes; /* to device arrays; the loop's own */
    pthread_t thread;
    bool has_planner, has_thread;

    struct lane bulk, express;
    struct fused_lane fused;
    struct sources sources;
    struct plan_cache plans;
    struct building building;
    struct table_cache tables;
    struct block_cache blocks;
    bool is_draining;    /* no chunk is taken, so that memory in use comes free */
    bool lane_was_short; /* the device had less than the budget: one more try */

    atomic_bool is_stopping;
    _Atomic unsigned keep; /* kept plans with an earlier mark may go */
    unsigned applied_keep;
    atomic_bool is_lost;
    struct fault loss;      /* valid once is_lost is set */
    uint64_t waiting_since; /* the last progress while there is work; else 0 */
    _Atomic uint64_t chunks, merged_jobs, uploaded_bytes, downloaded_bytes, upload_ns, download_ns;
};

/* Takes a zeroed worker with its first seven members set, apart from the device in its target.
 * worker_stop() undoes it, after a failure too; no job may be unfinished by then. */
int worker_start(struct worker *worker, struct fault *fault);
void worker_stop(struct worker *worker);

/* Ends its thread, and leaves the rest to worker_stop(). */
void worker_halt(struct worker *worker);

/* On its own thread. Only a new process recovers a lost device, so it tells the loop and ends. */
static inline void worker_lose(struct worker *worker, const struct fault *fault)
{
    if (worker->is_lost)
        return;
    worker->loss = *fault;
    worker->is_lost = true;
    worker->scheduler->notify(worker->scheduler->context);
}

#endif
