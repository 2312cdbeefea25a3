/* Plan handles: a spec that was checked and compiled once. The devices' own plans may still be
 * evicted, and are then built again. */
#ifndef DAEMON_PLAN_H
#define DAEMON_PLAN_H

#include "daemon/handle.h"
#include "gpu/chain.h"

struct recipe {
    struct spec spec;
    struct layout layout;
    struct chain chain;
};

operation plan_serve;

/* The recipe that a request gives by `spec` or `plan`, and `rows`. It is either `own`, filled in,
 * or one that lasts until the next request. NULL on failure. */
const struct recipe *recipe_of(const struct request *request, struct recipe *own,
                               struct fault *fault);

#endif
