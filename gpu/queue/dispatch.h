/* The workers' end of the scheduler: taking chunks and plans to build, and ending them. */
#ifndef GPU_QUEUE_DISPATCH_H
#define GPU_QUEUE_DISPATCH_H

#include "gpu/queue/scheduler.h"

enum verdict { VERDICT_TAKE, VERDICT_NEEDS_PLAN, VERDICT_NEEDS_BULK, VERDICT_NEEDS_MEMORY };
typedef enum verdict judge_job(void *context, const struct job *job);

/* Takes the next chunks that `judge`, which runs under the lock, accepts, and returns how many.
 * Jobs that it turns down move to the backlog that it names. */
size_t dispatch_take(struct scheduler *scheduler, int worker, enum backlog lane, judge_job *judge,
                     void *context, struct chunk *const *chunks, size_t capacity);

/* Has the fused lane take a job so many more times, on the worker that holds a chunk of it. */
void dispatch_repeat(struct scheduler *scheduler, struct job *job, unsigned times);

/* Says, under the lock, whether an express job joins a batch, and whether it fills it. */
enum joining { JOIN_NOT, JOIN, JOIN_LAST };
typedef enum joining judge_joiner(void *context, const struct job *job);

/* Whether any job waits that would join. */
bool dispatch_can_batch(struct scheduler *scheduler, int worker, judge_joiner *judge,
                        void *context);

/* Takes those that join, in their turn, and returns how many. */
size_t dispatch_take_batch(struct scheduler *scheduler, int worker, judge_joiner *judge,
                           void *context, struct chunk *chunks, size_t capacity);

/* Ends chunks, after which their jobs may be gone. `fault` is NULL on success. */
void dispatch_finish(struct scheduler *scheduler, struct chunk *const *chunks, size_t count,
                     const struct job_times *times, const struct fault *fault);

enum plan_verdict { PLAN_TAKE, PLAN_CONNECTION_WAITS, PLAN_USER_WAITS };
typedef enum plan_verdict judge_plan(void *context, const struct job *job);

/* Offers `judge`, under the lock, the first job of each connection that waits for a plan on this
 * worker, with users taking turns. Returns whether it took one. */
bool dispatch_wanted_plan(struct scheduler *scheduler, int worker, judge_plan *judge,
                          void *context);

bool dispatch_plan_is_awaited(struct scheduler *scheduler, int worker, const struct plan_key *key);

/* Puts the jobs that wait for this plan back in their lanes, or fails them with `fault`. */
void dispatch_plan_built(struct scheduler *scheduler, int worker, const struct plan_key *key,
                         const struct fault *fault);

/* Puts the jobs that lacked memory back in their lanes, to be judged again. */
void dispatch_memory_freed(struct scheduler *scheduler);

/* For a job of which the worker holds a chunk. */
void dispatch_get_origin(struct scheduler *scheduler, const struct job *job, struct origin *origin);

#endif
