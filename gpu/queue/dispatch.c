#include "gpu/queue/dispatch.h"

#include "gpu/queue/backlog.h"
#include "gpu/queue/gate.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define MOST_BATCHED 256
/* A search holds the lock, so it passes over or moves at most so many jobs. */
#define MOST_PASSED 256

static void take_chunk(struct scheduler *scheduler, struct job *job, int worker,
                       struct chunk *chunk)
{
    job->worker = worker;
    /* Chunks that share state or a spool must run in order. */
    if (job->operands.open_row || job->operands.device_state || gate_spool_bytes(job->gate))
        job->only_worker = worker;
    if (job->sequence) {
        job->only_worker = job->sequence->worker = worker;
        job->sequence->lane = job->lane;
        job->sequence->running++;
    }
    if (!job->has_started && job->is_timed)
        job->times.queue_ns = clock_ns() - job->submitted_at - job->times.plan_ns;
    job->has_started = true;
    *chunk = (struct chunk){ .job = job, .part = job->next, .action = gate_next(job) };
    TAILQ_INSERT_TAIL(&job->running, chunk, link);
    backlog_charge(chunk);
    if (job->repeats)
        job->repeats--;
    else if (backlog_takes_whole(job->lane))
        job->next.planes = 0;
    else if (chunk->action.kind == CHUNK_COMPUTE)
        job->next = cut_next(&job->recipe->chain, &job->recipe->cut, job->next);
    else
        gate_note_taken(job->gate, chunk->action);
    if ((job->next.planes == 0 && !gate_has_undrained(job->gate)) || job->is_warmup)
        backlog_withdraw(scheduler, job);
    else if (job->gate)
        backlog_review(scheduler, job);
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
        backlog_fail(scheduler, job, &late);
        return false;
    }
    enum verdict verdict = judge(context, job);
    if (verdict == VERDICT_NEEDS_PLAN)
        backlog_park(scheduler, job, worker);
    else if (verdict == VERDICT_NEEDS_BULK)
        backlog_enqueue(scheduler, job, BACKLOG_BULK);
    else if (verdict == VERDICT_NEEDS_MEMORY)
        backlog_starve(scheduler, job);
    return verdict == VERDICT_TAKE;
}

static struct job *find_job(struct scheduler *scheduler, int worker, enum backlog lane,
                            judge_job *judge, void *context)
{
    struct job *job = backlog_first(scheduler, lane);
    for (unsigned moved = 0, skipped = 0; job && moved < MOST_PASSED;) {
        if (job->only_worker == ANY_WORKER || job->only_worker == worker) {
            if (passes(scheduler, job, worker, judge, context))
                return job;
            /* Moving it may have let the next piece of its stream in, anywhere. */
            job = backlog_first(scheduler, lane);
            moved++;
        } else if (++skipped < MOST_PASSED) {
            job = backlog_next(job);
        } else {
            scheduler->has_hidden_work = true;
            job = backlog_after_connection(job);
        }
    }
    if (job)
        backlog_announce_work(scheduler);
    return NULL;
}

size_t dispatch_take(struct scheduler *scheduler, int worker, enum backlog lane, judge_job *judge,
                     void *context, struct chunk *const *chunks, size_t capacity)
{
    if (!scheduler->has_work[lane])
        return 0;
    backlog_lock(scheduler);
    for (size_t i = 0; i < scheduler->admitted.count; i++)
        job_prefetch(scheduler->admitted.jobs[i]);
    scheduler->admitted.count = 0;
    size_t count = 0;
    for (struct job *job;
         count < capacity && (job = find_job(scheduler, worker, lane, judge, context));)
        take_chunk(scheduler, job, worker, chunks[count++]);
    backlog_unlock(scheduler);
    return count;
}

void dispatch_repeat(struct scheduler *scheduler, struct job *job, unsigned times)
{
    backlog_lock(scheduler);
    job->repeats += times - !job->is_pending;
    if (!job->is_pending) {
        job->is_pending = true;
        job->only_worker = job->worker;
        job->next = chain_whole(&job->recipe->chain);
        backlog_enqueue(scheduler, job, BACKLOG_FUSED);
    }
    backlog_unlock(scheduler);
}

static size_t find_batch(struct scheduler *scheduler, int worker, judge_joiner *judge,
                         void *context, struct job **others, size_t capacity)
{
    size_t count = 0, passed = 0;
    for (struct job *job = backlog_first(scheduler, BACKLOG_EXPRESS);
         job && count < capacity && passed < MOST_PASSED; job = backlog_next(job)) {
        bool may_run = job->only_worker == ANY_WORKER || job->only_worker == worker;
        enum joining joining = may_run && !is_late(job) ? judge(context, job) : JOIN_NOT;
        if (joining == JOIN_NOT)
            passed++;
        else
            others[count++] = job;
        if (joining == JOIN_LAST)
            break;
    }
    return count;
}

bool dispatch_can_batch(struct scheduler *scheduler, int worker, judge_joiner *judge, void *context)
{
    struct job *other;
    backlog_lock(scheduler);
    size_t count = find_batch(scheduler, worker, judge, context, &other, 1);
    backlog_unlock(scheduler);
    return count > 0;
}

size_t dispatch_take_batch(struct scheduler *scheduler, int worker, judge_joiner *judge,
                           void *context, struct chunk *chunks, size_t capacity)
{
    struct job *others[MOST_BATCHED];
    backlog_lock(scheduler);
    /* Taking a job changes the order, so all are found first. */
    size_t count =
        find_batch(scheduler, worker, judge, context, others, smaller(capacity, MOST_BATCHED));
    for (size_t i = 0; i < count; i++)
        take_chunk(scheduler, others[i], worker, &chunks[i]);
    backlog_unlock(scheduler);
    return count;
}

void dispatch_finish(struct scheduler *scheduler, struct chunk *const *chunks, size_t count,
                     const struct job_times *times, const struct fault *fault)
{
    backlog_lock(scheduler);
    for (size_t i = 0; i < count; i++) {
        struct chunk *chunk = chunks[i];
        struct job *job = chunk->job;
        TAILQ_REMOVE(&job->running, chunk, link);
        if (chunk->action.kind != CHUNK_COMPUTE) {
            gate_note_done(job->gate, chunk->action);
            backlog_review(scheduler, job);
        }
        if (job->sequence && --job->sequence->running == 0)
            backlog_review(scheduler, TAILQ_FIRST(&job->sequence->waiting));
        if (job->is_timed) {
            job->times.upload_ns += times->upload_ns;
            job->times.compute_ns += times->compute_ns;
            job->times.download_ns += times->download_ns;
        }
        if (fault)
            backlog_fail(scheduler, job, fault);
        else
            backlog_post_news(scheduler, job);
    }
    backlog_unlock(scheduler);
}

bool dispatch_wanted_plan(struct scheduler *scheduler, int worker, judge_plan *judge, void *context)
{
    backlog_lock(scheduler);
    struct job *job = backlog_first(scheduler, BACKLOG_PLANNING);
    while (job) {
        enum plan_verdict verdict =
            job->parked_by == worker ? judge(context, job) : PLAN_CONNECTION_WAITS;
        if (verdict == PLAN_TAKE)
            break;
        job = (verdict == PLAN_USER_WAITS ? backlog_after_user : backlog_after_connection)(job);
    }
    if (job)
        turn_charge(&job->turn, 1, 1);
    backlog_unlock(scheduler);
    return job != NULL;
}

bool dispatch_plan_is_awaited(struct scheduler *scheduler, int worker, const struct plan_key *key)
{
    backlog_lock(scheduler);
    bool is_awaited = backlog_find_parked(scheduler, worker, key);
    backlog_unlock(scheduler);
    return is_awaited;
}

void dispatch_plan_built(struct scheduler *scheduler, int worker, const struct plan_key *key,
                         const struct fault *fault)
{
    for (bool has_more = true; has_more;) {
        backlog_lock(scheduler);
        for (unsigned moved = 0; moved < MOST_PASSED && has_more; moved++) {
            struct job *job = backlog_find_parked(scheduler, worker, key);
            has_more = job != NULL;
            if (job && fault)
                backlog_fail(scheduler, job, fault);
            else if (job)
                backlog_enqueue(scheduler, job, job->lane);
        }
        backlog_unlock(scheduler);
    }
}

void dispatch_memory_freed(struct scheduler *scheduler)
{
    if (scheduler->starved_count == 0)
        return;
    backlog_lock(scheduler);
    for (struct job *job; (job = TAILQ_FIRST(&scheduler->starved));)
        backlog_enqueue(scheduler, job, job->lane);
    backlog_unlock(scheduler);
}

void dispatch_get_origin(struct scheduler *scheduler, const struct job *job, struct origin *origin)
{
    backlog_lock(scheduler);
    job_get_origin(job, origin);
    backlog_unlock(scheduler);
}
