/* Which small jobs run as a program (gpu/stages/program.h), in the fused lane. */
#ifndef GPU_WORKER_FUSE_H
#define GPU_WORKER_FUSE_H

#include "gpu/queue/job.h"
#include "protocol/common/sizes.h"

/* The device memory that each program has. */
#define PROGRAM_BYTES (2 * MIB)

/* Fills `fused` with the recipe as a program. False if its jobs cannot run as one. */
bool fuse_prepare(const struct recipe *recipe, struct recipe *fused, const struct cut_rules *rules);

#endif
