#include "gpu/queue/lines.h"

#include "protocol/common/clock.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* A chunk's launches take about as long as moving this many bytes. */
#define CHUNK_OVERHEAD (16 * KIB)
#define MOST_COST (UINT64_C(1) << 40)

/* Within its connection a job waits as if it cost `delay` more. Among its user's connections, it is
 * charged so many quarters of its cost. */
static const struct {
    uint64_t delay, quarters;
} priorities[PRIORITY_COUNT] = {
    [PRIORITY_HIGH] = { 0, 1 },
    [PRIORITY_NORMAL] = { 1024 * MIB, 4 },
    [PRIORITY_LOW] = { 8192 * MIB, 16 },
};

void lines_unlock(struct scheduler *scheduler)
{
    bool has_first_news = !scheduler->had_news && !TAILQ_EMPTY(&scheduler->news);
    for (int line = 0; line < LINE_COUNT; line++) {
        bool has_work = !TAILQ_EMPTY(&scheduler->root.turns[line].waiting);
        if (scheduler->has_work[line] != has_work)
            scheduler->has_work[line] = has_work;
    }
    if (scheduler->has_changed) {
        scheduler->has_changed = false;
        scheduler->changes++;
        pthread_cond_broadcast(&scheduler->changed);
    }
    pthread_mutex_unlock(&scheduler->lock);
    if (has_first_news)
        scheduler->notify(scheduler->context);
}

static bool spin_for_lock(struct scheduler *scheduler)
{
    for (uint64_t end = clock_ns() + scheduler->poll_ns; clock_ns() < end;)
        if (pthread_mutex_trylock(&scheduler->lock) == 0)
            return true;
    return false;
}

/* The lock is held for less time than it takes to wake a thread. */
void lines_lock(struct scheduler *scheduler)
{
    if (pthread_mutex_trylock(&scheduler->lock) != 0 && !spin_for_lock(scheduler))
        pthread_mutex_lock(&scheduler->lock);
    scheduler->had_news = !TAILQ_EMPTY(&scheduler->news);
}

void lines_announce_work(struct scheduler *scheduler)
{
    scheduler->has_changed = true;
}

static struct job *job_of(struct turn *turn)
{
    return turn ? CONTAINER_OF(turn, struct job, turn) : NULL;
}

struct job *lines_first(struct scheduler *scheduler, enum line line)
{
    return job_of(turn_first(&scheduler->root.turns[line]));
}

struct job *lines_next(struct job *job)
{
    return job_of(turn_next(&job->turn));
}

static uint64_t with_overhead(uint64_t cost)
{
    return smaller(cost, MOST_COST) + CHUNK_OVERHEAD;
}

void lines_enqueue(struct job *job, enum line line)
{
    uint64_t cost = with_overhead(job->is_rehearsal ? 0 : job->recipe->cost);
    if (job->sequence)
        job->only_worker = job->sequence->worker;
    turn_dequeue(&job->turn);
    turn_enqueue(&job->turn, &job->share->turns[line],
                 line == LINE_PLANNING ? 0 : cost + priorities[job->priority].delay);
}

void lines_charge(struct job *job, struct part part)
{
    uint64_t cost = with_overhead(larger(part.planes * part.steps, 1) * job->recipe->step_cost);
    turn_charge(&job->turn, cost / 4 * priorities[job->priority].quarters, cost);
}

void lines_withdraw(struct scheduler *scheduler, struct job *job)
{
    struct sequence *sequence = job->is_pending ? job->sequence : NULL;
    job->is_pending = false;
    turn_dequeue(&job->turn);
    if (!sequence)
        return;
    TAILQ_REMOVE(&sequence->waiting, job, sequence_link);
    struct job *next = TAILQ_FIRST(&sequence->waiting);
    if (next && !next->turn.is_queued) {
        lines_enqueue(next, next->lane);
        lines_announce_work(scheduler);
    }
}

void lines_post_news(struct scheduler *scheduler, struct job *job)
{
    job->is_done = !job->is_pending && TAILQ_EMPTY(&job->running);
    if (!job->has_news && (job->is_done || job->reports_progress)) {
        job->has_news = true;
        TAILQ_INSERT_TAIL(&scheduler->news, job, news_link);
        hints_add(&scheduler->posted, job);
    }
}

void lines_fail(struct scheduler *scheduler, struct job *job, const struct fault *fault)
{
    if (!job->fault.code)
        job->fault = *fault;
    lines_withdraw(scheduler, job);
    lines_post_news(scheduler, job);
}
