/* Building plans ahead of their jobs. A warm-up job takes a real job's way through a worker, but
 * touches no samples. Each worker gets one for each batch count that later jobs can need. */
#include "gpu/engine/internals.h"

/* More planes than any chunk has. */
#define PLENTY (UINT64_C(1) << 30)

struct warming {
    struct recipe recipe;
    struct share *share;
    unsigned keep, worker;
    struct fault cancelled;
};

static void submit(struct engine *engine, struct submission *submission)
{
    const struct warming *warming = submission->warming;
    struct job *job = &submission->job;
    job_init(job, &warming->recipe);
    job->only_worker = (int)warming->worker;
    job->share = warming->share;
    job->is_warmup = true;
    job->keep = warming->keep;
    scheduler_submit(&engine->scheduler, job, BACKLOG_BULK);
}

/* Goes on to the next smaller count that a job's plan can have. */
static bool take_smaller_plan(const struct engine *engine, struct warming *warming)
{
    struct recipe *recipe = &warming->recipe;
    struct fault fault;
    uint64_t count =
        recipe->cut.plan.fft.count / (recipe->chain.is_stream ? STREAM_COUNT_RATIO : 2);
    if (!recipe->chain.is_stream && !warming->keep)
        return false;
    recipe->chain.planes = recipe->chain.steps = 1;
    if (recipe_complete(engine, recipe, &fault) || count < recipe->cut.plan.fft.count)
        return false;
    recipe->cut.plan.fft.count = count;
    return true;
}

bool warming_continue(struct engine *engine, struct submission *submission)
{
    struct warming *warming = submission->warming;
    struct fault *outcome = &submission->job.fault;
    if (!outcome->code)
        *outcome = warming->cancelled;
    warming->worker = (warming->worker + 1) % engine->worker_count;
    if (!outcome->code && (warming->worker > 0 || take_smaller_plan(engine, warming))) {
        submit(engine, submission);
        return true;
    }
    free(warming);
    submission->warming = NULL;
    return false;
}

void warming_cancel(struct warming *warming, const struct fault *reason)
{
    warming->cancelled = *reason;
}

int engine_warm(struct engine *engine, struct submission *submission, const struct job_order *order,
                unsigned keep, struct fault *fault)
{
    struct warming *warming = calloc(1, sizeof *warming);
    if (!warming)
        return fault_no_memory(fault);
    warming->share = order->share;
    warming->keep = keep;
    warming->recipe = *prepared_recipe(order->prepared);
    struct chain *chain = &warming->recipe.chain;
    if (keep)
        chain->planes = PLENTY;
    if (chain->is_stream)
        chain_set_endless(chain);
    if (recipe_complete(engine, &warming->recipe, fault)) {
        free(warming);
        return fault->code;
    }
    submission->sink = order->sink;
    submission->warming = warming;
    submit(engine, submission);
    return 0;
}

void engine_keep_only(struct engine *engine, unsigned keep)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        engine->workers[i]->keep = keep;
    scheduler_wake(&engine->scheduler);
}
