/* Has every worker build the plans and reserve the memory that a chain needs. */
#ifndef DAEMON_OPS_REHEARSAL_H
#define DAEMON_OPS_REHEARSAL_H

#include "daemon/ops/work.h"

struct rehearsal {
    /* Set by the caller. */
    struct engine *engine;
    struct share *share;
    const struct spec *spec;
    struct chain chain; /* a stream's is rehearsed for pieces of any size */
    unsigned keep;      /* not 0: for any number of rows, and kept under this mark */
    void (*on_done)(struct rehearsal *rehearsal, const struct fault *fault); /* NULL: success */

    struct work work;
    unsigned worker;
    struct recipe recipe;
    struct fault stopped;
};

/* On success on_done follows, from a later turn of the loop. */
int rehearsal_start(struct rehearsal *rehearsal, struct fault *fault);
void rehearsal_abort(struct rehearsal *rehearsal, const struct fault *reason);

#endif
