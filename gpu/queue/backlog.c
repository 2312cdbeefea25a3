#include "gpu/queue/backlog.h"

#include "gpu/queue/gate.h"
#include "protocol/common/clock.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* A chunk's launches take about as long as moving this many bytes. */
#define CHUNK_OVERHEAD (16 * KIB)
#define MOST_COST (UINT64_C(1) << 40)
/* The cost of computing already has the link in it, so a spool's copies add only a little. */
#define COPY_DISCOUNT 8

/* Within its connection a job waits as if it cost `delay` more. Among its user's connections, it is
 * charged so many quarters of its cost. */
static const struct {
    uint64_t delay, quarters;
} priorities[PRIORITY_COUNT] = {
    [PRIORITY_HIGH] = { 0, 1 },
    [PRIORITY_NORMAL] = { 1024 * MIB, 4 },
    [PRIORITY_LOW] = { 8192 * MIB, 16 },
};

void backlog_unlock(struct scheduler *scheduler)
{
    bool has_first_news = !scheduler->had_news && !TAILQ_EMPTY(&scheduler->news);
    for (int backlog = 0; backlog < BACKLOG_COUNT; backlog++) {
        bool has_work = turn_has_work(&scheduler->root.turns[backlog]);
        if (scheduler->has_work[backlog] != has_work)
            scheduler->has_work[backlog] = has_work;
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
void backlog_lock(struct scheduler *scheduler)
{
    if (pthread_mutex_trylock(&scheduler->lock) != 0 && !spin_for_lock(scheduler))
        pthread_mutex_lock(&scheduler->lock);
    scheduler->had_news = !TAILQ_EMPTY(&scheduler->news);
}

void backlog_announce_work(struct scheduler *scheduler)
{
    scheduler->has_changed = true;
}

static struct job *job_of(struct turn *turn)
{
    return turn ? CONTAINER_OF(turn, struct job, turn) : NULL;
}

struct job *backlog_first(struct scheduler *scheduler, enum backlog backlog)
{
    return job_of(turn_first(&scheduler->root.turns[backlog]));
}

struct job *backlog_next(struct job *job)
{
    return job_of(turn_next(&job->turn));
}

static uint64_t with_overhead(uint64_t cost)
{
    return smaller(cost, MOST_COST) + CHUNK_OVERHEAD;
}

struct job *backlog_after_connection(struct job *job)
{
    return job_of(turn_next(job->turn.parent));
}

struct job *backlog_after_user(struct job *job)
{
    return job_of(turn_next(job->turn.parent->parent));
}

static int compare_wait(int worker, const struct plan_key *key, const struct job *parked)
{
    return worker != parked->parked_by ? worker - parked->parked_by
                                       : plan_key_compare(key, &parked->recipe->cut.plan);
}

/* Never 0, so that jobs which wait for the same plan stay in their order. */
static int compare_parked(const struct job *added, const struct job *other)
{
    return compare_wait(added->parked_by, &added->recipe->cut.plan, other) < 0 ? -1 : 1;
}

/* NOLINTNEXTLINE(clang-analyzer-*,readability-function-*): libbsd's code */
RB_GENERATE_INTERNAL(parked_tree, job, parked_link, compare_parked, static inline)

struct job *backlog_find_parked(struct scheduler *scheduler, int worker, const struct plan_key *key)
{
    struct job *first = NULL;
    for (struct job *job = RB_ROOT(&scheduler->parked); job;) {
        int order = compare_wait(worker, key, job);
        first = order == 0 ? job : first;
        job = order <= 0 ? RB_LEFT(job, parked_link) : RB_RIGHT(job, parked_link);
    }
    return first;
}

static void leave_line(struct scheduler *scheduler, struct job *job)
{
    turn_dequeue(&job->turn);
    if (scheduler->has_hidden_work || job->is_parked)
        backlog_announce_work(scheduler);
    scheduler->has_hidden_work = false;
    if (job->is_starved) {
        TAILQ_REMOVE(&scheduler->starved, job, starved_link);
        scheduler->starved_count--;
        job->is_starved = false;
    }
    if (!job->is_parked)
        return;
    RB_REMOVE(parked_tree, &scheduler->parked, job);
    job->is_parked = false;
    job->times.plan_ns += clock_ns() - job->parked_at;
    scheduler->parking_changes++;
}

static bool is_ready(const struct job *job)
{
    const struct sequence *sequence = job->sequence;
    bool is_in_order = !sequence || !sequence->running ||
                       (sequence->lane == job->lane && job->lane != BACKLOG_FUSED);
    return is_in_order && gate_next(job).kind != CHUNK_NONE;
}

void backlog_enqueue(struct scheduler *scheduler, struct job *job, enum backlog lane)
{
    uint64_t cost = with_overhead(job->is_warmup ? 0 : job->recipe->cost);
    if (job->sequence)
        job->only_worker = job->sequence->worker;
    job->lane = lane;
    leave_line(scheduler, job);
    if (!is_ready(job))
        return;
    turn_enqueue(&job->turn, &job->share->turns[lane], cost + priorities[job->priority].delay);
    backlog_announce_work(scheduler);
}

void backlog_review(struct scheduler *scheduler, struct job *job)
{
    if (!job || !job->is_pending || job->is_parked || job->is_starved ||
        (job->sequence && TAILQ_FIRST(&job->sequence->waiting) != job))
        return;
    if (!job->turn.is_queued)
        backlog_enqueue(scheduler, job, job->lane);
    else if (!is_ready(job))
        leave_line(scheduler, job);
}

void backlog_starve(struct scheduler *scheduler, struct job *job)
{
    leave_line(scheduler, job);
    job->is_starved = true;
    TAILQ_INSERT_TAIL(&scheduler->starved, job, starved_link);
    scheduler->starved_count++;
}

void backlog_park(struct scheduler *scheduler, struct job *job, int worker)
{
    leave_line(scheduler, job);
    job->is_parked = true;
    job->parked_by = worker;
    job->parked_at = clock_ns();
    RB_INSERT(parked_tree, &scheduler->parked, job);
    turn_enqueue(&job->turn, &job->share->turns[BACKLOG_PLANNING], 0);
    scheduler->parking_changes++;
    backlog_announce_work(scheduler);
}

void backlog_charge(const struct chunk *chunk)
{
    struct job *job = chunk->job;
    uint64_t steps = larger(chunk->part.planes * chunk->part.steps, 1);
    uint64_t cost =
        with_overhead(chunk->action.kind == CHUNK_COMPUTE ? steps * job->recipe->step_cost
                                                          : chunk->action.bytes / COPY_DISCOUNT);
    turn_charge(&job->turn, cost / 4 * priorities[job->priority].quarters, cost);
}

void backlog_withdraw(struct scheduler *scheduler, struct job *job)
{
    struct sequence *sequence = job->is_pending ? job->sequence : NULL;
    job->is_pending = false;
    leave_line(scheduler, job);
    if (!sequence)
        return;
    TAILQ_REMOVE(&sequence->waiting, job, sequence_link);
    backlog_review(scheduler, TAILQ_FIRST(&sequence->waiting));
}

void backlog_post_news(struct scheduler *scheduler, struct job *job)
{
    job->is_done = !job->is_pending && TAILQ_EMPTY(&job->running);
    if (!job->has_news && (job->is_done || job->reports_progress)) {
        job->has_news = true;
        TAILQ_INSERT_TAIL(&scheduler->news, job, news_link);
        hints_add(&scheduler->posted, job);
    }
}

void backlog_fail(struct scheduler *scheduler, struct job *job, const struct fault *fault)
{
    if (!job->fault.code)
        job->fault = *fault;
    backlog_withdraw(scheduler, job);
    backlog_post_news(scheduler, job);
}
