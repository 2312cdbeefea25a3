#include "gpu/worker/sources.h"

#include "gpu/queue/dispatch.h"
#include "protocol/common/clock.h"

/* Then the loop can apply new settings, and another worker gets a chance at the source. */
#define SOURCE_LIFETIME_NS NS_PER_S
/* Fetching and publishing miss the cache, so both are put off while more jobs than this wait. */
#define LOW_WATER (SOURCE_DEPTH / 4)

_Static_assert(ENGINE_MOST_SOURCES < 64, "each has a bit");

struct adoption {
    struct plan_cache *plans;
    struct plan *plan;
};

static enum verdict judge(void *context, const struct job *job)
{
    struct adoption *adoption = context;
    return plan_cache_use_if_needed(adoption->plans, &job->recipe->cut.plan, &adoption->plan)
               ? VERDICT_TAKE
               : VERDICT_NEEDS_PLAN;
}

static bool adopt(struct sources *sources)
{
    unsigned place = (unsigned)__builtin_ctzll(~sources->polled);
    struct polled_source *polled = &sources->all[place];
    struct adoption adoption = { .plans = sources->plans };
    if (place == ENGINE_MOST_SOURCES ||
        !dispatch_take(sources->scheduler, *sources->worker, BACKLOG_SOURCES, judge, &adoption,
                       &(struct chunk *){ &polled->hold }, 1))
        return false;
    polled->hold.job->source_place = place;
    polled->plan = adoption.plan;
    polled->fetched = polled->started = polled->ended = polled->published = 0;
    polled->adopted_at = polled->busy_at = clock_ns();
    polled->is_over = false;
    sources->polled |= UINT64_C(1) << place;
    return true;
}

static bool fetch(struct sources *sources, struct polled_source *polled, uint64_t now)
{
    struct job *job = polled->hold.job;
    struct source_job jobs[SOURCE_DEPTH];
    unsigned room = SOURCE_DEPTH - (polled->fetched - polled->published);
    unsigned count = job->source->fetch(job->source, jobs, room, &polled->is_over);
    for (unsigned i = 0; i < count; i++)
        polled->waiting[polled->fetched++ % SOURCE_DEPTH] = (struct fetched_job){ jobs[i], now };
    if (count)
        dispatch_repeat(sources->scheduler, job, count);
    if (polled->fetched != polled->ended)
        polled->busy_at = now;
    polled->is_over |= now - polled->busy_at > sources->scheduler->poll_ns ||
                       now - polled->adopted_at > SOURCE_LIFETIME_NS;
    return count > 0;
}

static void let_go(struct sources *sources, unsigned place)
{
    struct polled_source *polled = &sources->all[place];
    sources->polled &= ~(UINT64_C(1) << place);
    if (polled->plan)
        plan_cache_unuse(polled->plan);
    dispatch_finish(sources->scheduler, &(struct chunk *){ &polled->hold }, 1,
                    &(struct job_times){ 0 }, NULL);
}

bool sources_poll(struct sources *sources, bool may_fetch)
{
    bool progress = may_fetch && adopt(sources);
    uint64_t now = sources->polled ? clock_ns() : 0;
    for (uint64_t left = sources->polled; left; left &= left - 1) {
        unsigned place = (unsigned)__builtin_ctzll(left);
        struct polled_source *polled = &sources->all[place];
        polled->is_over |= !may_fetch;
        if (!polled->is_over && polled->fetched - polled->started <= LOW_WATER)
            progress |= fetch(sources, polled, now);
        if (polled->is_over && polled->fetched == polled->ended)
            let_go(sources, place);
    }
    return progress;
}

struct fetched_job sources_start(struct sources *sources, struct job *job)
{
    struct polled_source *polled = &sources->all[job->source_place];
    struct fetched_job next = polled->waiting[polled->started++ % SOURCE_DEPTH];
    job->operands.input = next.job.input;
    job->operands.output = next.job.output;
    return next;
}

void sources_end(struct sources *sources, const struct job *job, const struct fetched_job *fetched,
                 uint64_t now, const struct fault *fault)
{
    struct polled_source *polled = &sources->all[job->source_place];
    struct job_source *source = job->source;
    source->end(source, fetched->job.id, now - fetched->fetched_at, fault);
    polled->ended++;
    polled->busy_at = now;
    sources->unpublished |= UINT64_C(1) << job->source_place;
    if (!fault)
        return;
    /* The fault takes the source's job out of the backlog, so those that wait get no turn. */
    polled->is_over = true;
    for (; polled->started != polled->fetched; polled->ended++)
        source->end(source, polled->waiting[polled->started++ % SOURCE_DEPTH].job.id, 0, fault);
}

/* A client whose jobs still wait for their turn gains little from each completion by itself. */
void sources_publish(struct sources *sources)
{
    for (uint64_t left = sources->unpublished; left; left &= left - 1) {
        unsigned place = (unsigned)__builtin_ctzll(left);
        struct polled_source *polled = &sources->all[place];
        struct job_source *source = polled->hold.job->source;
        if (polled->fetched - polled->started > LOW_WATER &&
            polled->ended - polled->published < LOW_WATER)
            continue;
        source->publish(source, *sources->worker);
        polled->published = polled->ended;
        sources->unpublished &= ~(UINT64_C(1) << place);
    }
}
