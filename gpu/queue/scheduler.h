/* The one queue between the daemon's loop and the workers. */
#ifndef GPU_QUEUE_SCHEDULER_H
#define GPU_QUEUE_SCHEDULER_H

#include <pthread.h>
#include <stdatomic.h>

#include "gpu/queue/job.h"

#define MOST_HINTS 128

/* Jobs that one end has just handed to the other, which can so fetch them all at once instead of
 * link by link. They serve only for prefetching, and may be gone. */
struct hints {
    size_t count;
    const struct job *jobs[MOST_HINTS];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): threads keep to their cache lines */
struct scheduler {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_changed, had_news; /* since, and at, the taking of the lock */
    bool has_hidden_work;       /* a worker gave up looking behind other workers' jobs */
    struct share root;
    RB_HEAD(parked_tree, job) parked; /* the jobs of BACKLOG_PLANNING, by worker and plan */
    TAILQ_HEAD(, job) starved;
    TAILQ_HEAD(, job) news;
    void (*notify)(void *context);
    void *context;
    uint64_t poll_ns; /* how long a thread may spin rather than sleep */
    struct hints admitted, posted;
    /* The loop's own. */
    _Alignas(CACHE_LINE_BYTES) TAILQ_HEAD(, job) staged;
    uint64_t unfinished; /* submitted, and not yet collected as done */
    /* Apart, because idle workers poll them. */
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t changes;
    atomic_bool has_work[BACKLOG_COUNT];
    _Atomic uint64_t parking_changes, starved_count;
};

/* `notify` is called, from any thread, when there is news to collect. */
void scheduler_init(struct scheduler *scheduler, void (*notify)(void *context), void *context);
void scheduler_release(struct scheduler *scheduler);

/* `parent` is the scheduler's root for a user, and a user's share for a connection. */
void share_init(struct share *share, struct share *parent, uint64_t user_id);
void scheduler_name_share(struct scheduler *scheduler, struct share *share, const char *client);
void sequence_init(struct sequence *sequence);

/* For the loop. A submitted job is the scheduler's until it is collected as done, exactly once. */

/* Workers see submitted jobs after the next flush, which takes the lock once for all of them. */
void scheduler_submit(struct scheduler *scheduler, struct job *job, enum backlog lane);
void scheduler_flush(struct scheduler *scheduler);

/* Opens a job's gate to so many bytes of its input and of its output. */
void scheduler_advance(struct scheduler *scheduler, struct job *job, uint64_t arrived,
                       uint64_t released);

/* Fails the job with `reason`, unless all of it has already been taken. */
void scheduler_cancel(struct scheduler *scheduler, struct job *job, const struct fault *reason);

struct progress {
    struct job *job;
    /* Bytes from the start; only for a job that reports progress. */
    uint64_t input_consumed, output_ready;
    bool is_done;
};
size_t scheduler_collect(struct scheduler *scheduler, struct progress *news, size_t capacity);

/* For the workers, who take their chunks through dispatch.h. */

/* Sleeps until `changes` is no longer `seen`, or for `timeout_ns` unless that is 0. */
void scheduler_wait(struct scheduler *scheduler, uint64_t seen, uint64_t timeout_ns);
void scheduler_wake(struct scheduler *scheduler);

#endif
