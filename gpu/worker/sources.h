/* The job sources that a worker polls (gpu/engine.h). A source is one job of the scheduler, of
 * which the worker holds a chunk for as long as it polls. Whenever it fetches jobs, it queues that
 * one for the fused lane again, with a turn for each. So they wait and are charged like any others.
 */
#ifndef GPU_WORKER_SOURCES_H
#define GPU_WORKER_SOURCES_H

#include "gpu/plans/plan_cache.h"
#include "gpu/queue/scheduler.h"

struct fetched_job {
    struct source_job job;
    uint64_t fetched_at;
};

struct polled_source {
    struct chunk hold;
    struct plan *plan; /* with its named window; or NULL */
    struct fetched_job waiting[SOURCE_DEPTH];
    uint32_t fetched, started, ended, published; /* counts of its jobs */
    uint64_t adopted_at, busy_at;
    bool is_over;
};

struct sources {
    /* Set by the caller. */
    struct scheduler *scheduler;
    struct plan_cache *plans;
    const _Atomic int *worker;

    uint64_t polled, unpublished; /* a bit for each of these: */
    struct polled_source all[ENGINE_MOST_SOURCES];
};

/* Adopts a new source, fetches jobs, and lets go of the sources that are over, which all are unless
 * `may_fetch`. Returns whether there is new work. */
bool sources_poll(struct sources *sources, bool may_fetch);

/* For each chunk that is taken of a job with a source: points its operands at the next fetched job.
 */
struct fetched_job sources_start(struct sources *sources, struct job *job);

/* Before that chunk is finished. `fault` is NULL on success. sources_publish() is to follow. */
void sources_end(struct sources *sources, const struct job *job, const struct fetched_job *fetched,
                 uint64_t now, const struct fault *fault);
void sources_publish(struct sources *sources);

#endif
