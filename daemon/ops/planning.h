/* A request for a handle that is answered once the devices have rehearsed its chain. */
#ifndef DAEMON_OPS_PLANNING_H
#define DAEMON_OPS_PLANNING_H

#include "daemon/ops/handle.h"
#include "gpu/queue/job.h"

/* Takes a handle that was added, and frees it on any failure, now or later. `describe` adds the
 * keys of the reply. */
int planning_start(const struct request *request, struct handle *handle,
                   const struct recipe *recipe,
                   void (*describe)(struct handle *handle, struct writer *writer),
                   struct fault *fault);

#endif
