/* A client's job, from its admission to its reply.
 *
 *     RECEIVING --> WAITING --> READY --> SUBMITTED --> reply
 *            samples     memory is    its turn      the engine's
 *            have come   pinned       in a stream   news
 *
 * A job passes at once through the states that it need not wait in. An abort ends it on the spot,
 * unless it is submitted: a device may then be writing its output, so the reply waits for the news.
 *
 * A gated job, whose input is large or wrapped, leaves RECEIVING before all its samples have come.
 * The engine hears of the rest as they do (flow.h), and success waits for the last of them.
 */
#ifndef DAEMON_SESSION_RUN_H
#define DAEMON_SESSION_RUN_H

#include "daemon/session/array.h"
#include "daemon/session/device_state.h"
#include "daemon/session/flow.h"
#include "daemon/session/placement.h"

struct run;

/* Where a stream's piece, or a job on device arrays, differs from a job by itself. */
struct run_kind {
    size_t bytes; /* of the struct that starts with the run */
    enum run_pool pool;
    /* Its memory is pinned, and its samples have come, or more of a gated job's. run_submit() is
     * to follow once, and run_pass_input() each time. */
    void (*ready)(struct run *run);
    /* It has its outcome, in `fault`. run_finish() is to follow, and at once if it is still
     * receiving. */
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
    struct placement placement;
    struct device_state device_state;            /* its own; a piece has that of its stream */
    struct block *carry, *next_carry, *open_row; /* a stream's, which the kind holds */
    bool is_brief, is_described, is_duplex;
    bool is_reserved; /* it has the engine's leave for spools, and is not yet submitted */
    bool has_ended;
    struct flow flow;
    struct job_sink sink;
    struct job_order order;
    struct job_news news; /* once the engine is done with it */

    /* These are not zeroed when a run is used again. */
    struct run *next_spare;
    struct submission *submission;
    struct fault fault;
};

operation run_serve, run_serve_advance;

/* NULL when out of memory. What the kind keeps behind the run is not zeroed. */
struct run *run_create(struct service *service, const struct run_kind *kind);
/* For one that was never opened. */
void run_destroy(struct service *service, struct run *run);

/* FAULT_TOO_LARGE for a job over max_job_bytes. */
int run_check_size(const struct layout *layout, const struct settings *settings,
                   struct fault *fault);

/* Admits a request. Takes over a new run with its `prepared` and `arrays`, and destroys it on
 * failure. */
int run_open(struct run *run, struct request *request, struct fault *fault);
void run_submit(struct run *run);

/* Lets the engine use so many bytes of a submitted job's input. The job may end. */
void run_pass_input(struct run *run, uint64_t bytes);

/* The `describe` of a kind whose reply has its result's dtype and shape. */
void run_describe_layout(const struct run *run, struct reply *reply);

/* Replies, and frees it. */
void run_finish(struct run *run);

/* Frees the finished runs that were kept for reuse. */
void runs_release_spares(struct service *service);

#endif
