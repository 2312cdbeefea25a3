/* A request for a handle that is answered once the devices have built its plans, or cleared its
 * array. */
#ifndef DAEMON_SESSION_PLANNING_H
#define DAEMON_SESSION_PLANNING_H

#include "daemon/session/handle.h"

/* Takes a handle that was added, and frees it on any failure, now or later. The handle keeps
 * `prepared` alive, and what the reply points to. */
int planning_start(const struct request *request, struct handle *handle,
                   const struct prepared *prepared, const struct reply *reply, struct fault *fault);

/* The same, but it runs one job on this worker, and takes the reference to that over. */
int planning_run(const struct request *request, struct handle *handle, struct prepared *prepared,
                 unsigned worker, struct fault *fault);

#endif
