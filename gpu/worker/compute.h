/* Hands a slot's chunk to its ops, with its plan and its tables. */
#ifndef GPU_WORKER_COMPUTE_H
#define GPU_WORKER_COMPUTE_H

#include "gpu/worker/pipeline.h"

/* `input` and `output` are the chunk's own parts of the client's arrays, wherever they lie now. */
void compute_chunk(const struct target *target, enum queue queue, struct slot *slot, char *input,
                   char *output, char *scratch);

/* What must be zeroed before compute_chunk() of a merged batch, which leaves that to the gathering
 * and so saves a launch. */
struct padding compute_padding(const struct slot *slot, char *input, char *scratch);

/* A step that could not be queued leaves another client's data where its result belongs, so nothing
 * that writes to the client may follow it. */
bool compute_has_failed(const struct target *target, struct slot *slot);

#endif
