/* Queues the stages and FFTs of a chunk. */
#ifndef GPU_WORKER_COMPUTE_H
#define GPU_WORKER_COMPUTE_H

#include "gpu/worker/pipeline.h"

/* `input` and `output` are the chunk's own parts of the client's arrays, wherever they lie now. */
void compute_chunk(const struct target *target, enum queue queue, struct slot *slot, char *input,
                   char *output, char *scratch);

/* A step that could not be queued leaves another client's data where its result belongs, so nothing
 * that writes to the client may follow it. */
bool compute_has_failed(const struct target *target, struct slot *slot);

#endif
