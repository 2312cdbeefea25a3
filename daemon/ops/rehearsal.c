#include "daemon/ops/rehearsal.h"

#include "protocol/common/macros.h"

/* More planes than any chunk has. */
#define PLENTY (UINT64_C(1) << 30)

static void on_news(struct work *work, const struct job_news *news);

static void submit(struct rehearsal *rehearsal)
{
    struct job *job = &rehearsal->work.job;
    rehearsal->work.on_news = on_news;
    job_init(job, &rehearsal->recipe);
    job->only_worker = (int)rehearsal->worker;
    job->share = rehearsal->share;
    job->is_rehearsal = true;
    job->keep = rehearsal->keep;
    engine_submit(rehearsal->engine, job);
}

/* Goes on to the next smaller count that a job's plan can have. */
static bool take_smaller_plan(struct rehearsal *rehearsal)
{
    struct recipe *recipe = &rehearsal->recipe;
    struct fault fault;
    uint64_t count =
        recipe->cut.plan.fft.count / (recipe->chain.is_stream ? STREAM_COUNT_RATIO : 2);
    if (!recipe->chain.is_stream && !rehearsal->keep)
        return false;
    recipe->chain.planes = recipe->chain.steps = 1;
    if (engine_prepare(rehearsal->engine, recipe, &fault) || count < recipe->cut.plan.fft.count)
        return false;
    recipe->cut.plan.fft.count = count;
    return true;
}

static bool advance(struct rehearsal *rehearsal)
{
    if (++rehearsal->worker < rehearsal->engine->worker_count)
        return true;
    rehearsal->worker = 0;
    return take_smaller_plan(rehearsal);
}

static void on_news(struct work *work, const struct job_news *news)
{
    struct rehearsal *rehearsal = CONTAINER_OF(work, struct rehearsal, work);
    const struct fault fault = news->job->fault.code ? news->job->fault : rehearsal->stopped;
    if (!fault.code && advance(rehearsal))
        submit(rehearsal);
    else
        rehearsal->on_done(rehearsal, fault.code ? &fault : NULL);
}

int rehearsal_start(struct rehearsal *rehearsal, struct fault *fault)
{
    struct chain *chain = &rehearsal->recipe.chain;
    *chain = rehearsal->chain;
    rehearsal->recipe.spec = rehearsal->spec;
    if (rehearsal->keep)
        chain->planes = PLENTY;
    if (chain->is_stream)
        chain_set_endless(chain);
    rehearsal->worker = 0;
    rehearsal->stopped.code = 0;
    if (engine_prepare(rehearsal->engine, &rehearsal->recipe, fault))
        return fault->code;
    submit(rehearsal);
    return 0;
}

void rehearsal_abort(struct rehearsal *rehearsal, const struct fault *reason)
{
    rehearsal->stopped = *reason;
    scheduler_cancel(&rehearsal->engine->scheduler, &rehearsal->work.job, reason);
}
