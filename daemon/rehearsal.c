#include "daemon/rehearsal.h"

#include "protocol/id_table.h"

static void on_news(struct work *work, const struct job_news *news);

static int submit(struct rehearsal *rehearsal, struct fault *fault)
{
    struct job *job = &rehearsal->work.job;
    struct chain chain = rehearsal->chain;
    chain.planes = rehearsal->planes;
    rehearsal->work = (struct work){ .on_news = on_news };
    if (engine_prepare(rehearsal->engine, &chain, job, fault))
        return fault->code;
    job->only_worker = (int)rehearsal->worker;
    job->share = rehearsal->share;
    job->is_rehearsal = true;
    job->keep = rehearsal->keep;
    engine_submit(rehearsal->engine, job);
    return 0;
}

static bool advance(struct rehearsal *rehearsal)
{
    if (++rehearsal->worker < rehearsal->engine->worker_count)
        return true;
    rehearsal->worker = 0;
    /* Plans come in counts that are powers of two, up to that of a full chunk. */
    bool could_take_more = rehearsal->work.job.cut.planes == rehearsal->planes;
    rehearsal->planes *= 2;
    return rehearsal->keep && could_take_more;
}

static void on_news(struct work *work, const struct job_news *news)
{
    struct rehearsal *rehearsal = CONTAINER_OF(work, struct rehearsal, work);
    struct fault fault = news->job->fault.code ? news->job->fault : rehearsal->stopped;
    if (fault.code || !advance(rehearsal) || submit(rehearsal, &fault))
        rehearsal->on_done(rehearsal, fault.code ? &fault : NULL);
}

int rehearsal_start(struct rehearsal *rehearsal, struct fault *fault)
{
    rehearsal->worker = 0;
    rehearsal->planes = rehearsal->keep ? 1 : rehearsal->chain.planes;
    rehearsal->stopped.code = 0;
    return submit(rehearsal, fault);
}

void rehearsal_abort(struct rehearsal *rehearsal, const struct fault *reason)
{
    rehearsal->stopped = *reason;
    scheduler_cancel(&rehearsal->engine->scheduler, &rehearsal->work.job, reason);
}
