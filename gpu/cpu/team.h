/* The threads that share large pieces of work on the host. */
#ifndef GPU_CPU_TEAM_H
#define GPU_CPU_TEAM_H

#include <stdint.h>

#include "protocol/fault.h"

/* `size` counts the caller; 0 means as many as the process may use. */
int team_start(unsigned size, struct fault *fault);
void team_stop(void);
unsigned team_size(void);

/* Calls `work` on ranges that together cover 0 to `count`, and returns when all are done. `bytes`
 * is what the whole touches: the caller does little work alone, and any while the team is busy. */
typedef void team_work(const void *context, uint64_t begin, uint64_t end);
void team_run(team_work *work, const void *context, uint64_t count, uint64_t bytes);

#endif
