#include "gpu/scheduler.h"

#include <string.h>

#include "protocol/clock.h"
#include "protocol/macros.h"
#include "protocol/sizes.h"

/* A chunk's launches take about as long as moving this many bytes. */
#define CHUNK_OVERHEAD (16 * KIB)
#define MOST_COST (UINT64_C(1) << 40)
#define MOST_COMPANY 256
/* Bounds the search for company, which holds the lock. */
#define MOST_STRANGERS 256

/* Within its connection a job waits as if it cost `delay` more. Among its user's connections, it is
 * charged so many quarters of its cost. */
static const struct {
    uint64_t delay, quarters;
} priorities[PRIORITY_COUNT] = {
    [PRIORITY_HIGH] = { 0, 1 },
    [PRIORITY_NORMAL] = { 1024 * MIB, 4 },
    [PRIORITY_LOW] = { 8192 * MIB, 16 },
};

void scheduler_init(struct scheduler *scheduler, void (*notify)(void *context), void *context)
{
    *scheduler = (struct scheduler){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .notify = notify,
        .context = context,
    };
    share_init(&scheduler->root, NULL);
    TAILQ_INIT(&scheduler->news);
    TAILQ_INIT(&scheduler->staged);
}

void scheduler_release(struct scheduler *scheduler)
{
    pthread_cond_destroy(&scheduler->changed);
    pthread_mutex_destroy(&scheduler->lock);
}

void share_init(struct share *share, struct share *parent)
{
    for (int line = 0; line < LINE_COUNT; line++)
        turn_init(&share->turns[line], parent ? &parent->turns[line] : NULL);
}

void sequence_init(struct sequence *sequence)
{
    TAILQ_INIT(&sequence->waiting);
    sequence->worker = ANY_WORKER;
}

/* Tells the loop if news has come that it was not told of. */
static void unlock(struct scheduler *scheduler, bool had_news)
{
    bool has_news = !TAILQ_EMPTY(&scheduler->news);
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
    if (has_news && !had_news)
        scheduler->notify(scheduler->context);
}

static bool spin_for_lock(struct scheduler *scheduler)
{
    for (uint64_t end = clock_ns() + scheduler->poll_ns; clock_ns() < end;)
        if (pthread_mutex_trylock(&scheduler->lock) == 0)
            return true;
    return false;
}

/* Returns what unlock() takes. The lock is held for less time than it takes to wake a thread. */
static bool lock(struct scheduler *scheduler)
{
    if (pthread_mutex_trylock(&scheduler->lock) != 0 && !spin_for_lock(scheduler))
        pthread_mutex_lock(&scheduler->lock);
    return !TAILQ_EMPTY(&scheduler->news);
}

static void announce_work(struct scheduler *scheduler)
{
    scheduler->has_changed = true;
}

static struct job *job_of(struct turn *turn)
{
    return turn ? CONTAINER_OF(turn, struct job, turn) : NULL;
}

static struct job *first_job(struct scheduler *scheduler, enum line line)
{
    return job_of(turn_first(&scheduler->root.turns[line]));
}

static uint64_t cost_of(const struct job *job, uint64_t planes, uint64_t steps)
{
    uint64_t cost =
        job->is_rehearsal ? 0 : saturated_product(planes * steps, job->recipe->step_cost);
    return smaller(cost, MOST_COST) + CHUNK_OVERHEAD;
}

static void enqueue(struct job *job, enum line line)
{
    const struct chain *chain = &job->recipe->chain;
    uint64_t cost = cost_of(job, chain->planes - job->next.plane, chain->steps);
    if (job->sequence)
        job->only_worker = job->sequence->worker;
    turn_dequeue(&job->turn);
    turn_enqueue(&job->turn, &job->share->turns[line],
                 line == LINE_PLANNING ? 0 : cost + priorities[job->priority].delay);
}

/* No more of the job will be taken. */
static void withdraw(struct scheduler *scheduler, struct job *job)
{
    struct sequence *sequence = job->is_pending ? job->sequence : NULL;
    job->is_pending = false;
    turn_dequeue(&job->turn);
    if (!sequence)
        return;
    TAILQ_REMOVE(&sequence->waiting, job, sequence_link);
    struct job *next = TAILQ_FIRST(&sequence->waiting);
    if (next && !next->turn.is_queued) {
        enqueue(next, next->lane);
        announce_work(scheduler);
    }
}

static void post_news(struct scheduler *scheduler, struct job *job)
{
    job->is_done = !job->is_pending && TAILQ_EMPTY(&job->running);
    if (job->is_done)
        scheduler->unfinished--;
    if (!job->has_news && (job->is_done || job->reports_progress)) {
        job->has_news = true;
        TAILQ_INSERT_TAIL(&scheduler->news, job, news_link);
    }
}

static void fail(struct scheduler *scheduler, struct job *job, const struct fault *fault)
{
    if (!job->fault.code)
        job->fault = *fault;
    withdraw(scheduler, job);
    post_news(scheduler, job);
}

void scheduler_submit(struct scheduler *scheduler, struct job *job, enum line lane)
{
    job->lane = lane;
    job->parked_by = job->worker = ANY_WORKER;
    job->next = cut_next(&job->recipe->chain, &job->recipe->cut, (struct part){ 0 });
    job->submitted_at = clock_ns();
    turn_init(&job->turn, NULL);
    TAILQ_INIT(&job->running);
    job->is_pending = job->next.planes > 0;
    TAILQ_INSERT_TAIL(&scheduler->staged, job, news_link);
}

static void admit(struct scheduler *scheduler, struct job *job)
{
    scheduler->unfinished++;
    if (job->is_pending && job->sequence)
        TAILQ_INSERT_TAIL(&job->sequence->waiting, job, sequence_link);
    if (!job->is_pending) {
        post_news(scheduler, job);
    } else if (!job->sequence || TAILQ_FIRST(&job->sequence->waiting) == job) {
        enqueue(job, job->lane);
        announce_work(scheduler);
    }
}

void scheduler_flush(struct scheduler *scheduler)
{
    if (TAILQ_EMPTY(&scheduler->staged))
        return;
    bool had_news = lock(scheduler);
    for (struct job *job; (job = TAILQ_FIRST(&scheduler->staged));) {
        TAILQ_REMOVE(&scheduler->staged, job, news_link);
        admit(scheduler, job);
    }
    unlock(scheduler, had_news);
}

void scheduler_cancel(struct scheduler *scheduler, struct job *job, const struct fault *reason)
{
    scheduler_flush(scheduler);
    bool had_news = lock(scheduler);
    if (job->is_pending)
        fail(scheduler, job, reason);
    unlock(scheduler, had_news);
}

static uint64_t output_ready(const struct job *job)
{
    const struct chunk *oldest = TAILQ_FIRST(&job->running);
    if (job->fault.code)
        return 0;
    return chain_extent(&job->recipe->chain, &job->recipe->chain.output,
                        oldest ? oldest->part : job->next)
        .offset;
}

size_t scheduler_collect(struct scheduler *scheduler, struct job_news *news, size_t capacity)
{
    size_t count = 0;
    lock(scheduler);
    for (struct job *job; count < capacity && (job = TAILQ_FIRST(&scheduler->news));) {
        TAILQ_REMOVE(&scheduler->news, job, news_link);
        job->has_news = false;
        news[count++] =
            (struct job_news){ job, job->is_done ? 0 : output_ready(job), job->is_done };
    }
    pthread_mutex_unlock(&scheduler->lock);
    return count;
}

static void take_chunk(struct scheduler *scheduler, struct job *job, int worker,
                       struct chunk *chunk)
{
    job->worker = worker;
    /* Chunks that share a row must run in order. */
    if (job->open_row)
        job->only_worker = worker;
    if (job->sequence)
        job->only_worker = job->sequence->worker = worker;
    if (!job->has_started && job->is_timed)
        job->times.queue_ns = clock_ns() - job->submitted_at - job->times.plan_ns;
    job->has_started = true;
    *chunk = (struct chunk){ .job = job, .part = job->next };
    TAILQ_INSERT_TAIL(&job->running, chunk, link);
    uint64_t cost = cost_of(job, job->next.planes, job->next.steps);
    turn_charge(&job->turn, cost / 4 * priorities[job->priority].quarters, cost);
    job->next = cut_next(&job->recipe->chain, &job->recipe->cut, job->next);
    if (job->next.planes == 0 || job->is_rehearsal)
        withdraw(scheduler, job);
}

static bool is_late(const struct job *job)
{
    return job->deadline && !job->has_started && clock_ns() > job->deadline;
}

/* False if the job has gone elsewhere instead. */
static bool passes(struct scheduler *scheduler, struct job *job, int worker, judge_job *judge,
                   void *context)
{
    static const struct fault late = { FAULT_EXPIRED,
                                       "the job's deadline passed before it could start" };
    if (is_late(job)) {
        fail(scheduler, job, &late);
        return false;
    }
    enum verdict verdict = judge(context, job);
    if (verdict == VERDICT_TAKE)
        return true;
    if (verdict == VERDICT_NEEDS_PLAN) {
        job->parked_by = worker;
        job->parked_at = clock_ns();
    } else {
        job->lane = LINE_BULK;
    }
    enqueue(job, verdict == VERDICT_NEEDS_PLAN ? LINE_PLANNING : LINE_BULK);
    announce_work(scheduler);
    return false;
}

bool scheduler_take(struct scheduler *scheduler, int worker, enum line lane, judge_job *judge,
                    void *context, struct chunk *chunk)
{
    if (!scheduler->has_work[lane])
        return false;
    bool had_news = lock(scheduler);
    struct job *job = first_job(scheduler, lane);
    while (job) {
        struct job *following = job_of(turn_next(&job->turn));
        if ((job->only_worker == ANY_WORKER || job->only_worker == worker) &&
            passes(scheduler, job, worker, judge, context))
            break;
        job = following;
    }
    if (job)
        take_chunk(scheduler, job, worker, chunk);
    unlock(scheduler, had_news);
    return job != NULL;
}

/* `*known` remembers the last batch that was found equal, which most neighbours share. */
static bool can_join(const struct job *job, const struct recipe *batch, const struct recipe **known)
{
    const struct recipe *own = job->recipe->batch;
    if (!own || job->only_worker != ANY_WORKER || is_late(job) ||
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding is zeroed */
        (own != *known && memcmp(&own->chain, &batch->chain, sizeof own->chain) != 0))
        return false;
    *known = own;
    return true;
}

static size_t find_company(struct scheduler *scheduler, const struct job *first,
                           struct job **company, size_t capacity)
{
    const struct recipe *batch = first->recipe->batch, *known = batch;
    uint64_t room = batch->cut.planes - first->recipe->chain.planes, strangers = 0;
    size_t count = 0;
    for (struct job *job = first_job(scheduler, LINE_EXPRESS);
         job && room > 0 && count < capacity && strangers < MOST_STRANGERS;
         job = job_of(turn_next(&job->turn))) {
        if (job->next.planes <= room && can_join(job, batch, &known)) {
            company[count++] = job;
            room -= job->next.planes;
        } else {
            strangers++;
        }
    }
    return count;
}

bool scheduler_has_company(struct scheduler *scheduler, const struct job *job)
{
    struct job *other;
    bool had_news = lock(scheduler);
    size_t count = find_company(scheduler, job, &other, 1);
    unlock(scheduler, had_news);
    return count > 0;
}

size_t scheduler_take_company(struct scheduler *scheduler, int worker, struct chunk *chunks,
                              size_t capacity)
{
    struct job *company[MOST_COMPANY];
    bool had_news = lock(scheduler);
    /* Taking a job changes the order, so all are found first. */
    size_t count =
        find_company(scheduler, chunks[0].job, company, smaller(capacity - 1, MOST_COMPANY));
    for (size_t i = 0; i < count; i++)
        take_chunk(scheduler, company[i], worker, &chunks[1 + i]);
    unlock(scheduler, had_news);
    return 1 + count;
}

void scheduler_finish(struct scheduler *scheduler, struct chunk *chunks, size_t count,
                      const struct job_times *times, const struct fault *fault)
{
    bool had_news = lock(scheduler);
    for (struct chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        struct job *job = chunk->job;
        TAILQ_REMOVE(&job->running, chunk, link);
        if (job->is_timed) {
            job->times.upload_ns += times->upload_ns;
            job->times.compute_ns += times->compute_ns;
            job->times.download_ns += times->download_ns;
        }
        if (fault)
            fail(scheduler, job, fault);
        else
            post_news(scheduler, job);
    }
    unlock(scheduler, had_news);
}

bool scheduler_wanted_plan(struct scheduler *scheduler, int worker, struct plan_key *key)
{
    if (!scheduler->has_work[LINE_PLANNING])
        return false;
    lock(scheduler);
    struct job *job = first_job(scheduler, LINE_PLANNING);
    while (job && job->parked_by != worker)
        job = job_of(turn_next(&job->turn));
    if (job) {
        *key = job->recipe->cut.plan;
        turn_charge(&job->turn, 1, 1);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return job != NULL;
}

void scheduler_plan_built(struct scheduler *scheduler, int worker, const struct plan_key *key,
                          const struct fault *fault)
{
    bool had_news = lock(scheduler);
    uint64_t now = clock_ns();
    for (struct job *job = first_job(scheduler, LINE_PLANNING), *following; job; job = following) {
        following = job_of(turn_next(&job->turn));
        if (job->parked_by != worker || !plan_key_equals(&job->recipe->cut.plan, key))
            continue;
        job->times.plan_ns += now - job->parked_at;
        if (fault)
            fail(scheduler, job, fault);
        else
            enqueue(job, job->lane);
    }
    announce_work(scheduler);
    unlock(scheduler, had_news);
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
    bool had_news = lock(scheduler);
    announce_work(scheduler);
    unlock(scheduler, had_news);
}
