#include "gpu/queue/scheduler.h"

#include <stdio.h>

#include "gpu/queue/backlog.h"
#include "gpu/queue/gate.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

void scheduler_init(struct scheduler *scheduler, void (*notify)(void *context), void *context)
{
    *scheduler = (struct scheduler){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .notify = notify,
        .context = context,
    };
    share_init(&scheduler->root, NULL, 0);
    TAILQ_INIT(&scheduler->starved);
    TAILQ_INIT(&scheduler->news);
    TAILQ_INIT(&scheduler->staged);
}

void scheduler_release(struct scheduler *scheduler)
{
    pthread_cond_destroy(&scheduler->changed);
    pthread_mutex_destroy(&scheduler->lock);
}

void share_init(struct share *share, struct share *parent, uint64_t user_id)
{
    share->user_id = user_id;
    for (int backlog = 0; backlog < BACKLOG_COUNT; backlog++)
        turn_init(&share->turns[backlog], parent ? &parent->turns[backlog] : NULL);
}

void scheduler_name_share(struct scheduler *scheduler, struct share *share, const char *client)
{
    backlog_lock(scheduler);
    snprintf(share->client, sizeof share->client, "%s", client);
    backlog_unlock(scheduler);
}

void sequence_init(struct sequence *sequence)
{
    *sequence = (struct sequence){ .worker = ANY_WORKER };
    TAILQ_INIT(&sequence->waiting);
}

void scheduler_submit(struct scheduler *scheduler, struct job *job, enum backlog lane)
{
    job->lane = lane;
    job->parked_by = job->worker = ANY_WORKER;
    const struct chain *chain = &job->recipe->chain;
    job->next =
        backlog_takes_whole(lane) ? chain_whole(chain) : cut_first(chain, &job->recipe->cut);
    /* Jobs are staged only for a moment, so one look at the clock serves them all. */
    const struct job *first = TAILQ_FIRST(&scheduler->staged);
    job->submitted_at = first ? first->submitted_at : clock_ns();
    turn_init(&job->turn, NULL);
    TAILQ_INIT(&job->running);
    job->is_pending = job->next.planes > 0 && !job->is_skipped;
    TAILQ_INSERT_TAIL(&scheduler->staged, job, news_link);
    scheduler->unfinished++;
}

static void admit(struct scheduler *scheduler, struct job *job)
{
    if (job->is_pending && job->sequence)
        TAILQ_INSERT_TAIL(&job->sequence->waiting, job, sequence_link);
    if (!job->is_pending)
        backlog_post_news(scheduler, job);
    else if (!job->sequence || TAILQ_FIRST(&job->sequence->waiting) == job)
        backlog_enqueue(scheduler, job, job->lane);
}

void scheduler_flush(struct scheduler *scheduler)
{
    if (TAILQ_EMPTY(&scheduler->staged))
        return;
    backlog_lock(scheduler);
    for (struct job *job; (job = TAILQ_FIRST(&scheduler->staged));) {
        TAILQ_REMOVE(&scheduler->staged, job, news_link);
        admit(scheduler, job);
        hints_add(&scheduler->admitted, job);
    }
    backlog_unlock(scheduler);
}

void scheduler_advance(struct scheduler *scheduler, struct job *job, uint64_t arrived,
                       uint64_t released)
{
    scheduler_flush(scheduler);
    backlog_lock(scheduler);
    job->gate->arrived = larger(job->gate->arrived, arrived);
    job->gate->released = larger(job->gate->released, released);
    backlog_review(scheduler, job);
    backlog_unlock(scheduler);
}

void scheduler_cancel(struct scheduler *scheduler, struct job *job, const struct fault *reason)
{
    scheduler_flush(scheduler);
    backlog_lock(scheduler);
    if (job->is_pending && !(job->source && job->has_started))
        backlog_fail(scheduler, job, reason);
    backlog_unlock(scheduler);
}

static struct progress progress_of(struct job *job)
{
    struct progress progress = { .job = job, .is_done = job->is_done };
    if (job->is_done || job->fault.code)
        return progress;
    const struct gate *gate = job->gate;
    const struct chunk *oldest = TAILQ_FIRST(&job->running);
    progress.input_consumed = gate ? gate->input.done : 0;
    progress.output_ready = gate && gate->output.bytes
                                ? gate->output.done
                                : cut_output_before(&job->recipe->chain, &job->recipe->cut,
                                                    oldest ? oldest->part : job->next);
    return progress;
}

size_t scheduler_collect(struct scheduler *scheduler, struct progress *news, size_t capacity)
{
    size_t count = 0;
    backlog_lock(scheduler);
    for (size_t i = 0; i < scheduler->posted.count; i++) {
        __builtin_prefetch(&scheduler->posted.jobs[i]->news_link, 1);
        __builtin_prefetch(&scheduler->posted.jobs[i]->is_done, 1);
    }
    scheduler->posted.count = 0;
    for (struct job *job; count < capacity && (job = TAILQ_FIRST(&scheduler->news));) {
        TAILQ_REMOVE(&scheduler->news, job, news_link);
        job->has_news = false;
        scheduler->unfinished -= job->is_done;
        news[count++] = progress_of(job);
    }
    backlog_unlock(scheduler);
    return count;
}

void scheduler_wait(struct scheduler *scheduler, uint64_t seen, uint64_t timeout_ns)
{
    struct timespec deadline = clock_timespec(clock_ns() + timeout_ns);
    pthread_mutex_lock(&scheduler->lock);
    if (scheduler->changes == seen && timeout_ns)
        pthread_cond_clockwait(&scheduler->changed, &scheduler->lock, CLOCK_MONOTONIC, &deadline);
    else if (scheduler->changes == seen)
        pthread_cond_wait(&scheduler->changed, &scheduler->lock);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_wake(struct scheduler *scheduler)
{
    backlog_lock(scheduler);
    backlog_announce_work(scheduler);
    backlog_unlock(scheduler);
}
