/* Plan handles: a spec that was checked and compiled once. The devices' own plans may still be
 * evicted, and are then built again. */
#ifndef DAEMON_SESSION_PLAN_H
#define DAEMON_SESSION_PLAN_H

#include "daemon/session/session.h"

operation plan_serve;

/* A reference to what a request gives by `spec` or `plan`, and `rows`; NULL on failure. */
struct prepared *plan_of(const struct request *request, struct fault *fault);

/* The same as a resolved spec. */
int plan_spec_of(const struct request *request, struct spec *spec, struct layout *layout,
                 struct fault *fault);

#endif
