/* Which plan a worker has built next, and what follows when a build ends. */
#ifndef GPU_WORKER_BUILDING_H
#define GPU_WORKER_BUILDING_H

#include "gpu/worker/worker.h"

/* Takes in a build that has ended, and lets the jobs that wait for it go on or fail. Returns
 * whether there was one. */
bool building_collect(struct worker *worker);

/* Orders the next plan that is wanted, once there is room. Returns whether anything came of it. */
bool building_order(struct worker *worker);

/* Asks for a plan that no job waits for, if that takes nothing from those that jobs need. */
void building_suggest(struct worker *worker, const struct plan_key *key);

#endif
