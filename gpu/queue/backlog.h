/* The scheduler's inside, for its two ends: the lock, and the backlogs in which jobs wait. */
#ifndef GPU_QUEUE_BACKLOG_H
#define GPU_QUEUE_BACKLOG_H

#include "gpu/queue/scheduler.h"

/* Unlocking wakes the workers for announced work, and tells the loop if it had no news before. */
void backlog_lock(struct scheduler *scheduler);
void backlog_unlock(struct scheduler *scheduler);

/* The rest need the lock. */

void backlog_announce_work(struct scheduler *scheduler);

static inline void hints_add(struct hints *hints, const struct job *job)
{
    if (hints->count < MOST_HINTS)
        hints->jobs[hints->count++] = job;
}

/* A backlog's jobs in the order of service; NULL at the end. */
struct job *backlog_first(struct scheduler *scheduler, enum backlog backlog);
struct job *backlog_next(struct job *job);

/* The first job after all those of this one's connection, or of its user. */
struct job *backlog_after_connection(struct job *job);
struct job *backlog_after_user(struct job *job);

/* These take the job out of any other backlog. A job that is not ready, for its gate or its
 * sequence, joins no lane until a review. A parked one waits for a worker to build its plan, and a
 * starved one for other jobs' spools to leave it room. */
void backlog_enqueue(struct scheduler *scheduler, struct job *job, enum backlog lane);
void backlog_park(struct scheduler *scheduler, struct job *job, int worker);
void backlog_starve(struct scheduler *scheduler, struct job *job);

/* For after a change to what the job waits for: it joins or leaves its lane. Accepts NULL. */
void backlog_review(struct scheduler *scheduler, struct job *job);

/* Any job that waits for this plan on this worker, or NULL. */
struct job *backlog_find_parked(struct scheduler *scheduler, int worker,
                                const struct plan_key *key);

/* Counts a chunk of a waiting job against its connection and its user. */
void backlog_charge(const struct chunk *chunk);

/* No more of the job will be taken. */
void backlog_withdraw(struct scheduler *scheduler, struct job *job);

/* For after a change to the job's chunks: the loop hears of its end, or of progress if it asked. */
void backlog_post_news(struct scheduler *scheduler, struct job *job);

/* Withdraws the job, which keeps its first fault, and posts the news. */
void backlog_fail(struct scheduler *scheduler, struct job *job, const struct fault *fault);

#endif
