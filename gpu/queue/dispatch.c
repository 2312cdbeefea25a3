#include "gpu/queue/dispatch.h"

#include <string.h>

#include "gpu/queue/lines.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define MOST_COMPANY 256
/* Bounds the search for company, which holds the lock. */
#define MOST_STRANGERS 256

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
    lines_charge(job, job->next);
    job->next = cut_next(&job->recipe->chain, &job->recipe->cut, job->next);
    if (job->next.planes == 0 || job->is_rehearsal)
        lines_withdraw(scheduler, job);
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
        lines_fail(scheduler, job, &late);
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
    lines_enqueue(job, verdict == VERDICT_NEEDS_PLAN ? LINE_PLANNING : LINE_BULK);
    lines_announce_work(scheduler);
    return false;
}

bool dispatch_take(struct scheduler *scheduler, int worker, enum line lane, judge_job *judge,
                   void *context, struct chunk *chunk)
{
    if (!scheduler->has_work[lane])
        return false;
    lines_lock(scheduler);
    for (size_t i = 0; i < scheduler->admitted.count; i++)
        job_prefetch(scheduler->admitted.jobs[i]);
    scheduler->admitted.count = 0;
    struct job *job = lines_first(scheduler, lane);
    while (job) {
        struct job *following = lines_next(job);
        if ((job->only_worker == ANY_WORKER || job->only_worker == worker) &&
            passes(scheduler, job, worker, judge, context))
            break;
        job = following;
    }
    if (job)
        take_chunk(scheduler, job, worker, chunk);
    lines_unlock(scheduler);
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
    uint64_t room = batch->cut.size.planes - first->recipe->chain.planes, strangers = 0;
    size_t count = 0;
    for (struct job *job = lines_first(scheduler, LINE_EXPRESS);
         job && room > 0 && count < capacity && strangers < MOST_STRANGERS; job = lines_next(job)) {
        if (job->next.planes <= room && can_join(job, batch, &known)) {
            company[count++] = job;
            room -= job->next.planes;
        } else {
            strangers++;
        }
    }
    return count;
}

bool dispatch_has_company(struct scheduler *scheduler, const struct job *job)
{
    struct job *other;
    lines_lock(scheduler);
    size_t count = find_company(scheduler, job, &other, 1);
    lines_unlock(scheduler);
    return count > 0;
}

size_t dispatch_take_company(struct scheduler *scheduler, int worker, struct chunk *chunks,
                             size_t capacity)
{
    struct job *company[MOST_COMPANY];
    lines_lock(scheduler);
    /* Taking a job changes the order, so all are found first. */
    size_t count =
        find_company(scheduler, chunks[0].job, company, smaller(capacity - 1, MOST_COMPANY));
    for (size_t i = 0; i < count; i++)
        take_chunk(scheduler, company[i], worker, &chunks[1 + i]);
    lines_unlock(scheduler);
    return 1 + count;
}

void dispatch_finish(struct scheduler *scheduler, struct chunk *chunks, size_t count,
                     const struct job_times *times, const struct fault *fault)
{
    lines_lock(scheduler);
    for (struct chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        struct job *job = chunk->job;
        TAILQ_REMOVE(&job->running, chunk, link);
        if (job->is_timed) {
            job->times.upload_ns += times->upload_ns;
            job->times.compute_ns += times->compute_ns;
            job->times.download_ns += times->download_ns;
        }
        if (fault)
            lines_fail(scheduler, job, fault);
        else
            lines_post_news(scheduler, job);
    }
    lines_unlock(scheduler);
}

bool dispatch_wanted_plan(struct scheduler *scheduler, int worker, struct plan_key *key)
{
    if (!scheduler->has_work[LINE_PLANNING])
        return false;
    lines_lock(scheduler);
    struct job *job = lines_first(scheduler, LINE_PLANNING);
    while (job && job->parked_by != worker)
        job = lines_next(job);
    if (job) {
        *key = job->recipe->cut.plan;
        turn_charge(&job->turn, 1, 1);
    }
    lines_unlock(scheduler);
    return job != NULL;
}

void dispatch_plan_built(struct scheduler *scheduler, int worker, const struct plan_key *key,
                         const struct fault *fault)
{
    lines_lock(scheduler);
    uint64_t now = clock_ns();
    for (struct job *job = lines_first(scheduler, LINE_PLANNING), *following; job;
         job = following) {
        following = lines_next(job);
        if (job->parked_by != worker || !plan_key_equals(&job->recipe->cut.plan, key))
            continue;
        job->times.plan_ns += now - job->parked_at;
        if (fault)
            lines_fail(scheduler, job, fault);
        else
            lines_enqueue(job, job->lane);
    }
    lines_announce_work(scheduler);
    lines_unlock(scheduler);
}
