/* The threads that build and destroy one device's plans, which can take seconds, so that the worker
 * does not wait for them, and one plan need not wait for another. */
#ifndef GPU_PLANS_PLANNER_H
#define GPU_PLANS_PLANNER_H

#include <pthread.h>
#include <stdatomic.h>

#include "gpu/plans/compiler.h"
#include "gpu/queue/scheduler.h"

#define PLANNER_MOST_BUILDS 4
/* One more, so that a plan can always be destroyed. */
#define PLANNER_THREADS (PLANNER_MOST_BUILDS + 1)

struct plan {
    struct plan_key key; /* first, because the cache's tree holds its address */
    TAILQ_ENTRY(plan) link;
    struct device_fft *fft, *inverse;
    void *window;
    uint64_t bytes, work_bytes;
    unsigned uses; /* chunks that are taken and not finished */
    unsigned keep; /* the mark of the job that asked to keep it */
    bool is_evicted;
    atomic_bool is_abandoned; /* its build may end early, with FAULT_CANCELLED */
    struct origin origin;     /* of the job that it was built for */
    struct fault fault;       /* why it could not be built */
};
TAILQ_HEAD(plan_list, plan);

struct planner_thread {
    struct planner *planner;
    pthread_t thread;
    const struct plan *plan;          /* that it works on, under the planner's lock; or NULL */
    _Atomic uint64_t in_driver_since; /* else 0 */
};

struct planner {
    /* Set by the caller. */
    const struct backend *backend;
    struct device *device;
    unsigned device_index;
    struct scheduler *scheduler;
    struct compiler *compiler;

    struct planner_thread threads[PLANNER_THREADS];
    unsigned thread_count;
    pthread_mutex_t lock;
    pthread_cond_t has_orders;
    struct plan_list orders, done;
    atomic_bool has_done;
    bool is_stopping;
    _Atomic unsigned builds; /* ordered, and not yet ended */
};

/* planner_stop() undoes it, after a failure too. */
int planner_start(struct planner *planner, struct fault *fault);

/* Carries out the orders that are left; their plans can then still be collected. */
void planner_stop(struct planner *planner);

/* Destroys what a plan holds, on this thread. */
void planner_clear(const struct planner *planner, struct plan *plan);

/* Builds what the plan holds, or clears an evicted one, then wakes the scheduler. The plan is
 * the planner's until it is collected. */
void planner_order(struct planner *planner, struct plan *plan);
struct plan *planner_collect(struct planner *planner);

#endif
