/* A client's job, from its admission to its reply.
 *
 *     RECEIVING --> WAITING --> READY --> SUBMITTED --> reply
 *            samples     memory is    its turn      the engine's
 *            have come   pinned       in a stream   news
 *
 * A job passes at once through the states that it need not wait in. An abort ends it on the spot,
 * unless it is submitted: a device may then be writing its output, so the reply waits for the news.
 */
#ifndef DAEMON_SESSION_RUN_H
#define DAEMON_SESSION_RUN_H

#include "daemon/session/array.h"
#include "daemon/session/buffer.h"

struct run;

/* Where a stream's piece differs from a job by itself. */
struct run_kind {
    size_t bytes; /* of the struct that starts with the run */
    enum run_pool pool;
    /* Its samples have come and its memory is pinned. run_submit() is to follow. */
    void (*ready)(struct run *run);
    /* It has its outcome, in `fault`. run_finish() is to follow, and at once unless it was
     * submitted. */
    void (*ended)(struct run *run);
    void (*describe)(const struct run *run, struct reply *reply); /* in the first reply */
};

enum run_state { RUN_RECEIVING, RUN_WAITING, RUN_READY, RUN_SUBMITTED };

struct run {
    struct task task;
    const struct run_kind *kind;
    enum run_state state;
    struct block_waiter waiter; /* while its staging memory is being pinned */
    uint64_t ticket;            /* of its admission as a job */
    struct prepared *prepared;
    struct arrays arrays;
    struct range input, output;
    struct block *block; /* its inline output, its open row, then its inline input */
    struct block *carry, *next_carry, *open_row; /* a stream's, which the kind holds */
    bool is_brief, is_described;
    uint64_t output_sent;
    struct job_sink sink;
    struct job_order order;
    struct job_news news; /* once it is done */

    /* These are not zeroed when a run is used again. */
    struct run *next_spare;
    struct submission *submission;
    struct fault fault;
};

operation run_serve;

/* NULL when out of memory. What the kind keeps behind the run is not zeroed. */
struct run *run_create(struct service *service, const struct run_kind *kind);
/* For one that was never opened. */
void run_destroy(struct service *service, struct run *run);

/* Admits a request. Takes over a new run with its `prepared` and `arrays`, and destroys it on
 * failure. */
int run_open(struct run *run, struct request *request, struct fault *fault);
void run_submit(struct run *run);

/* Replies, and frees it. */
void run_finish(struct run *run);

/* Frees the finished runs that were kept for reuse. */
void runs_release_spares(struct service *service);

#endif
