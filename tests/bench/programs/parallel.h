/* Spreads work over the cores. */
#ifndef BENCH_PARALLEL_H
#define BENCH_PARALLEL_H

#include <stdint.h>

/* Calls `task` once for each index below `count`, in any order. Unlike OpenMP's, its threads are
 * gone when it returns, so none spins beside the timed run that follows. */
void parallel_for(uint64_t count, void (*task)(void *context, uint64_t index), void *context);

#endif
