/* Jobs on their way into the scheduler, and their news on its way out. */
#include "gpu/engine/internals.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define NEWS_AT_ONCE 256
#define PREFETCH_AHEAD 4

struct share *share_create(struct engine *engine, struct share *user, uint64_t user_id)
{
    struct share *share = calloc(1, sizeof *share);
    if (share)
        share_init(share, user ? user : &engine->scheduler.root, user_id);
    return share;
}

void share_destroy(struct share *share)
{
    free(share);
}

void share_set_client(struct engine *engine, struct share *share, const char *client)
{
    scheduler_name_share(&engine->scheduler, share, client);
}

struct sequence *sequence_create(void)
{
    struct sequence *sequence = malloc(sizeof *sequence);
    if (sequence)
        sequence_init(sequence);
    return sequence;
}

void sequence_destroy(struct sequence *sequence)
{
    free(sequence);
}

struct submission *submission_create(void)
{
    return malloc(sizeof(struct submission));
}

void submission_destroy(struct submission *submission)
{
    free(submission);
}

void engine_submit(struct engine *engine, struct submission *submission,
                   const struct job_order *order)
{
    struct job *job = &submission->job;
    submission->sink = order->sink;
    submission->warming = NULL;
    job_init(job, prepared_recipe(order->prepared));
    job->only_worker = order->is_bound ? (int)order->worker : ANY_WORKER;
    job->share = order->share;
    job->sequence = order->sequence;
    job->operands = order->operands;
    job->deadline = order->deadline;
    job->priority = order->priority;
    job->is_timed = order->is_timed;
    job->reports_progress = order->reports_progress;
    bool is_express =
        job->recipe->suits_express && !order->avoids_express && pipeline_can_address(job);
    scheduler_submit(&engine->scheduler, job, is_express ? BACKLOG_EXPRESS : BACKLOG_BULK);
}

void engine_flush(struct engine *engine)
{
    scheduler_flush(&engine->scheduler);
}

void engine_cancel(struct engine *engine, struct submission *submission, const struct fault *reason)
{
    if (submission->warming)
        warming_cancel(submission->warming, reason);
    scheduler_cancel(&engine->scheduler, &submission->job, reason);
}

static void deliver(struct engine *engine, const struct progress *progress)
{
    const struct job *job = progress->job;
    struct submission *submission = CONTAINER_OF(job, struct submission, job);
    if (submission->warming && warming_continue(engine, submission))
        return;
    struct job_news news = { .is_done = progress->is_done, .output_ready = progress->output_ready };
    /* Until then workers may write to these. */
    if (news.is_done) {
        news.fault = job->fault.code ? &job->fault : NULL;
        news.times = &job->times;
        news.worker = job->worker;
        news.submitted_at = job->submitted_at;
    }
    submission->sink->on_news(submission->sink, &news);
}

bool engine_collect(struct engine *engine)
{
    struct progress news[NEWS_AT_ONCE];
    size_t count = scheduler_collect(&engine->scheduler, news, NEWS_AT_ONCE);
    for (size_t i = 0, fetched = 0; i < count; i++) {
        while (fetched < smaller(i + PREFETCH_AHEAD, count))
            job_prefetch(news[fetched++].job);
        deliver(engine, &news[i]);
    }
    return count == NEWS_AT_ONCE;
}
