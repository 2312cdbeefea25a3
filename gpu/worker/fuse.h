/* Small jobs that cannot share an FFT, such as spectra, filters and the pieces of streams, each run
 * as a program (gpu/stages/program.h). All that wait go in one launch, whatever their specs. */
#ifndef GPU_WORKER_FUSE_H
#define GPU_WORKER_FUSE_H

#include "gpu/worker/worker.h"

/* Fills `fused` with the recipe as a program. False if its jobs cannot run as one. */
bool fuse_prepare(const struct recipe *recipe, struct recipe *fused, const struct cut_rules *rules);

/* Adds to an express slot, whose first job is a program, the waiting jobs that can join it. */
void fuse_batch(struct worker *worker, struct slot *slot);

#endif
