/* A session's jobs on device arrays, which run and are answered in the order of their numbers. */
#ifndef DAEMON_SESSION_ORDERING_H
#define DAEMON_SESSION_ORDERING_H

#include "daemon/session/credit.h"
#include "gpu/engine.h"

/* Valid when zeroed. ordered_job.h works on it. */
struct ordering {
    struct sequence *sequence; /* from the first array on */
    unsigned worker;           /* that has all the arrays */
    uint64_t next_number;
    struct ordered_job *first, *last;
    struct ordered_job *unfed; /* the first that the engine does not have all of */
    struct chore chore;
    bool is_advancing;
};

/* Chooses the device, unless that is done. */
static inline int ordering_open(struct ordering *ordering, const struct engine *engine,
                                struct fault *fault)
{
    if (ordering->sequence)
        return 0;
    if (!(ordering->sequence = sequence_create()))
        return fault_no_memory(fault);
    ordering->worker = engine_roomiest_worker(engine);
    sequence_bind(ordering->sequence, ordering->worker);
    return 0;
}

#endif
