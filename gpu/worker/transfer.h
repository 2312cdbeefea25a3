/* Copies between a device and pinned host memory, or a spool that stands for it. */
#ifndef GPU_WORKER_TRANSFER_H
#define GPU_WORKER_TRANSFER_H

#include "gpu/chain/extent.h"
#include "gpu/queue/gate.h"
#include "gpu/worker/target.h"

/* Queues the copy of an extent of `host` to `device_memory`, or the reverse on QUEUE_DOWNLOAD.
 * Host memory is pinned in slices that end at multiples of the target's pin_slice, and no single
 * copy may span two. */
void transfer(const struct target *target, enum queue queue, struct location host,
              const struct extent *extent, char *device_memory);

/* The same for all that a part of a job reads, and for all that it gives. */
void transfer_input(const struct target *target, const struct job *job, struct part part,
                    char *memory);
void transfer_output(const struct target *target, const struct job *job, struct part part,
                     char *memory);

#endif
