/* A job, as the daemon hands it to the scheduler. */
#ifndef GPU_JOB_H
#define GPU_JOB_H

#include "gpu/cut.h"
#include "gpu/turn.h"

#define ANY_WORKER (-1)

/* Where a job waits: for one of a worker's two lanes, or aside for its plan. */
enum line { LINE_BULK, LINE_EXPRESS, LINE_PLANNING, LINE_COUNT };

/* A user or a connection: what the devices are shared among. It must outlive its jobs. */
struct share {
    struct turn turns[LINE_COUNT];
};

struct job_times {
    uint64_t queue_ns, plan_ns, upload_ns, compute_ns, download_ns;
};

/* A part of a job that a worker has taken. */
struct chunk {
    TAILQ_ENTRY(chunk) link;
    struct job *job;
    struct part part;
};

struct job {
    /* Set by engine_prepare(). */
    struct chain chain;
    struct cut cut;
    int only_worker; /* that may run it, or ANY_WORKER */

    /* Set by the caller. The memory is pinned, and stays so until the job is collected as done. */
    struct share *share;
    char *input, *output;
    bool is_timed;
    bool reports_progress;
    bool is_rehearsal; /* builds the plan and reserves the memory, but touches no samples */
    unsigned keep;     /* not 0: the plan is never evicted while this is the worker's mark */

    /* The outcome, valid once the job is collected as done. */
    struct fault fault;
    struct job_times times;
    int worker; /* the last to take a chunk of it, or ANY_WORKER */

    /* The scheduler's, under its lock. */
    enum line lane;
    struct turn turn;
    struct part next;
    TAILQ_HEAD(, chunk) running; /* in the order of the output */
    TAILQ_ENTRY(job) news_link;
    bool has_news, has_started, is_done;
    int parked_by; /* the worker that lacks its plan, or ANY_WORKER */
    uint64_t submitted_at, parked_at;
};

#endif
