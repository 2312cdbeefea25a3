/* Keeps a worker's plans, tables, spools, arrays and bulk lane within its memory budget. Nothing
 * here waits: where room is on its way, the worker asks again later. */
#ifndef GPU_WORKER_ROOM_H
#define GPU_WORKER_ROOM_H

#include "gpu/worker/worker.h"

/* Each returns 0 when the room is there, FAULT_BUSY to be asked again, or
 * why it never will be. */
int room_for_chunk(struct worker *worker, struct slot *slot, struct fault *fault);
/* With `was_short` it frees all that it can, since the device had less than the budget. */
int room_for_plan(struct worker *worker, const struct plan_key *key, bool was_short,
                  struct fault *fault);

/* What all of those take. From any thread. */
uint64_t room_used(const struct worker *worker);

/* Whether other jobs' spools leave too little for this job, with the slot's plan and route. Their
 * clients may be slow, so it must not wait for them in a slot. */
bool room_is_spooled(const struct worker *worker, const struct job *job, const struct slot *slot);

/* Whether a plan would fit but for spools and for the plans that are being built. */
bool room_is_reserved(const struct worker *worker, const struct plan_key *key);

/* Sets and returns FAULT_TOO_LARGE. */
int room_refuse(uint64_t bytes, uint64_t available, uint64_t budget, struct fault *fault);

#endif
