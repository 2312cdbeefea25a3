/* Small jobs of one spec that wait together run as one batch, whichever clients they are from. */
#ifndef GPU_WORKER_MERGE_H
#define GPU_WORKER_MERGE_H

#include "gpu/worker/worker.h"

/* Completes `batch`, whose chain is the job's but for complex FFTs, and links the job's recipe to
 * it if such jobs can merge. */
void merge_prepare(struct recipe *recipe, struct recipe *batch, const struct cut_rules *rules);

/* Adds to an express slot, which has its first chunk, the waiting jobs that can join it. If the
 * batch's plan is not built yet, the job runs alone and the plan is ordered for the next. */
void merge_batch(struct worker *worker, struct slot *slot);

/* Whether a small batch is running. The device then gains more from letting jobs gather until it
 * ends than from an early launch. */
bool merge_is_gathering(const struct lane *lane);

#endif
