/* A job, as the scheduler and the workers see it. */
#ifndef GPU_QUEUE_JOB_H
#define GPU_QUEUE_JOB_H

#include <string.h>
#include <sys/queue.h>

#include "gpu/chain/route.h"
#include "gpu/engine.h"
#include "gpu/queue/device_operands.h"
#include "gpu/queue/resident.h"
#include "protocol/common/turn.h"

#define ANY_WORKER (-1)
#define CACHE_LINE_BYTES 64

/* Where a job waits: for one of a worker's three lanes, for a worker to poll its source, or aside
 * for its plan. */
enum backlog {
    BACKLOG_BULK,
    BACKLOG_EXPRESS,
    BACKLOG_FUSED,
    BACKLOG_SOURCES,
    BACKLOG_PLANNING,
    BACKLOG_COUNT
};

/* Whether a job is taken from it in one chunk, however it is cut. */
static inline bool backlog_takes_whole(enum backlog backlog)
{
    return backlog == BACKLOG_FUSED || backlog == BACKLOG_SOURCES;
}

/* A user or a connection: what the devices are shared among. It must outlive its jobs. */
struct share {
    struct turn turns[BACKLOG_COUNT];
    uint64_t user_id;
    struct share *user;               /* NULL for a user's own */
    uint64_t spool_bytes;             /* that a user's jobs have reserved; the loop's own */
    char client[ENGINE_CLIENT_BYTES]; /* a connection as the log names it; empty for the daemon */
};

enum chunk_kind { CHUNK_COMPUTE, CHUNK_FILL, CHUNK_DRAIN, CHUNK_NONE };

/* What a chunk does. A fill or a drain copies these bytes of a wrapped operand (gate.h). */
struct action {
    enum chunk_kind kind;
    uint64_t first, bytes;
};

/* A part of a job that a worker has taken. */
struct chunk {
    TAILQ_ENTRY(chunk) link;
    struct job *job;
    struct part part; /* for a fill or a drain, the next to be computed */
    struct action action;
};

/* What jobs of one spec and size have in common. */
struct recipe {
    const struct spec *spec; /* for the log */
    struct chain chain;
    struct device_operands *device; /* NULL if it uses no device array */
    /* Set by recipe_complete(). */
    struct cut cut;
    uint64_t cost;      /* of the whole job */
    uint64_t step_cost; /* of one step of one plane, within a chunk */
    uint64_t state_bytes;
    uint64_t device_bytes; /* that a job needs at least, apart from the plan's work area */
    bool suits_express;
    const struct recipe *batch; /* by which several such jobs run as one; NULL if they cannot */
    /* For a recipe that runs as a program (gpu/worker/fuse.h): its route, and where the rest lies
     * in its memory. */
    struct {
        struct route route;
        uint64_t tables_at[RESIDENT_ROLES], fft_work_at;
        uint64_t bytes;
    } program;
};

/* Jobs that run on one worker, in the order of their submission. It must outlive them. */
struct sequence {
    TAILQ_HEAD(, job) waiting; /* only the first is in a backlog */
    int worker;
    /* Only a lane keeps chunks in order, so they are all in one. The fused lane does not even do
     * that, and gets one at a time. */
    unsigned running;
    enum backlog lane; /* theirs */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members are grouped by their owner */
struct job {
    /* Set by the caller, after job_init(). All memory is pinned, and like the recipe it stays until
     * the job is collected as done. */
    const struct recipe *recipe;
    int only_worker; /* that may run it, or ANY_WORKER */
    struct share *share;
    struct sequence *sequence; /* or NULL */
    struct job_source *source; /* or NULL */
    struct gate *gate;         /* NULL if its operands are whole, and all there */
    struct operands operands;
    uint64_t filter_version; /* of a filter that is a device array */
    uint64_t deadline;       /* on clock_ns(), by which it must have started; 0 for none */
    enum priority priority;
    bool is_timed;
    bool reports_progress;
    bool is_skipped; /* it has no chunks */
    bool is_warmup;  /* builds the plan and reserves the memory, but touches no samples */
    unsigned keep;   /* not 0: the plan is never evicted while this is the worker's mark */

    /* The outcome, valid once the job is collected as done. */
    struct job_times times;
    int worker; /* the last to take a chunk of it, or ANY_WORKER */

    /* The scheduler's, under its lock. */
    enum backlog lane;
    unsigned repeats; /* the times that it is to be taken after the next */
    struct turn turn;
    struct part next;
    TAILQ_HEAD(, chunk) running;               /* in the order of the output */
    TAILQ_ENTRY(job) news_link, sequence_link; /* the first also while it is staged */
    bool is_pending;                           /* it has chunks that nobody has taken */
    bool is_parked, is_starved, has_news, has_started, is_done;
    int parked_by; /* the worker that lacks its plan, or ANY_WORKER */
    uint64_t submitted_at, parked_at;

    /* These are last, so that a warm job that succeeds touches only the fault's code. */
    struct fault fault;    /* part of the outcome */
    unsigned source_place; /* among its worker's */
    RB_ENTRY(job) parked_link;
    TAILQ_ENTRY(job) starved_link;
};

#define JOB_USED_BYTES offsetof(struct job, fault.message)

static inline void job_init(struct job *job, const struct recipe *recipe)
{
    memset(job, 0, JOB_USED_BYTES);
    job->recipe = recipe;
    job->only_worker = ANY_WORKER;
}

/* A part's share of the state, or NULL. */
static inline char *job_state(const struct job *job, struct part part)
{
    const struct operands *operands = &job->operands;
    char *state = operands->device_state ? operands->device_state->address : operands->open_row;
    return state && job->recipe->state_bytes ? state + cut_state_offset(&job->recipe->chain, part)
                                             : NULL;
}

static inline void job_get_origin(const struct job *job, struct origin *origin)
{
    memcpy(origin->client, job->share->client, sizeof origin->client);
    origin->spec = *job->recipe->spec;
}

/* A job passes between the loop's core and a worker's. Fetching several at once hides the trips. */
static inline void job_prefetch(const struct job *job)
{
    for (size_t at = 0; at < JOB_USED_BYTES + CACHE_LINE_BYTES - 1; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)job + at, 1);
}

#endif
