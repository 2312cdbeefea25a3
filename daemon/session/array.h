/* Filters, windows and tunings that a client uploads once. */
#ifndef DAEMON_SESSION_ARRAY_H
#define DAEMON_SESSION_ARRAY_H

#include "daemon/session/handle.h"

struct array {
    struct handle handle;
    struct task task; /* while its samples come */
    uint64_t references;
    struct engine *engine;
    struct account *account;
    struct block *block;
    struct resident *resident;
    uint32_t dtype, rank;
    uint64_t shape[SPEC_MAX_AXES + 1];
};

/* References to those that a job uses; NULL for none. */
struct arrays {
    struct array *of[RESIDENT_ROLES];
};

operation array_serve;

/* Finds the arrays that a request names, which must be just those that the spec describes. Release
 * them after a failure too. */
int arrays_open(struct arrays *arrays, const struct request *request, const struct spec *spec,
                struct fault *fault);
/* Puts those that a request names in the place of the ones held. The spec must describe each. */
int arrays_replace(struct arrays *arrays, const struct request *request, const struct spec *spec,
                   struct fault *fault);
struct arrays arrays_hold(const struct arrays *arrays);
/* Sets the residents of `operands`, and takes no reference. */
void arrays_lend(const struct arrays *arrays, struct operands *operands);
/* blocks_await() for their samples. */
int arrays_await(const struct arrays *arrays, struct block_waiter *waiter, struct fault *fault);
void arrays_release(struct arrays *arrays);

#endif
