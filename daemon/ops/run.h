/* A client's job, from its admission to its reply. */
#ifndef DAEMON_OPS_RUN_H
#define DAEMON_OPS_RUN_H

#include "daemon/ops/array.h"
#include "daemon/ops/buffer.h"
#include "daemon/ops/prepared.h"
#include "daemon/ops/work.h"

struct run;

/* Where a stream's piece differs from a job by itself. */
struct run_kind {
    /* Its samples have come and its memory is pinned. run_submit() is to follow. */
    void (*ready)(struct run *run);
    /* It has its outcome, in the job's fault. run_finish() is to follow, and at once unless it was
     * submitted. */
    void (*ended)(struct run *run);
    void (*describe)(const struct run *run, struct writer *writer); /* the result's first keys */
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
    bool is_described;
    uint64_t output_sent;
    struct work work;
};

operation run_serve;

/* Admits a request. Takes over a run from malloc() that is zeroed but for its kind, `prepared` and
 * `arrays`, and frees it on failure. */
int run_open(struct run *run, struct request *request, struct fault *fault);
void run_submit(struct run *run);

/* Replies, and frees it. */
void run_finish(struct run *run);

/* Frees the finished runs that were kept for reuse. */
void runs_release_spares(void);

#endif
