/* Jobs on their way into the scheduler, and their news on its way out. */
#include "gpu/engine/internals.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define NEWS_AT_ONCE 256
#define PREFETCH_AHEAD 4

struct share *share_create(struct engine *engine, struct share *user, uint64_t user_id)
{
    struct share *share = calloc(1, sizeof *share);
    if (!share)
        return NULL;
    share_init(share, user ? user : &engine->scheduler.root, user_id);
    share->user = user;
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

void sequence_bind(struct sequence *sequence, unsigned worker)
{
    sequence->worker = (int)worker;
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

/* A wrapped job's spools were sized when it reserved them. */
static struct gate *gate_for(struct submission *submission, const struct job_order *order)
{
    if (!operands_are_wrapped(&order->operands) && !order->is_gated)
        return NULL;
    struct gate *gate = &submission->gate;
    if (!operands_are_wrapped(&order->operands))
        *gate = (struct gate){ 0 };
    gate->arrived = order->is_gated ? 0 : UINT64_MAX;
    return gate;
}

static enum backlog lane_for(const struct job *job, const struct job_order *order)
{
    bool is_express =
        job->recipe->suits_express && !order->avoids_express && pipeline_can_address(job);
    return is_express ? BACKLOG_EXPRESS : BACKLOG_BULK;
}

void engine_submit(struct engine *engine, struct submission *submission,
                   const struct job_order *order)
{
    struct job *job = &submission->job;
    submission->sink = order->sink;
    submission->warming = NULL;
    struct gate *gate = gate_for(submission, order);
    const struct recipe *program =
        gate || order->avoids_fusing ? NULL : prepared_program(order->prepared);
    job_init(job, program ? program : prepared_recipe(order->prepared));
    job->only_worker = order->is_bound ? (int)order->worker : ANY_WORKER;
    job->share = order->share;
    job->sequence = order->sequence;
    job->source = order->source;
    job->gate = gate;
    job->operands = order->operands;
    if (job->recipe->device)
        device_operands_lend(job->recipe->device, job);
    job->deadline = order->deadline;
    job->priority = order->priority;
    job->is_timed = order->is_timed;
    job->is_skipped = order->is_skipped;
    job->reports_progress = order->reports_progress || operands_are_wrapped(&order->operands);
    enum backlog fused = order->source ? BACKLOG_SOURCES : BACKLOG_FUSED;
    scheduler_submit(&engine->scheduler, job, program ? fused : lane_for(job, order));
}

void engine_flush(struct engine *engine)
{
    scheduler_flush(&engine->scheduler);
}

void engine_advance(struct engine *engine, struct submission *submission, uint64_t arrived,
                    uint64_t taken)
{
    if (submission->job.gate)
        scheduler_advance(&engine->scheduler, &submission->job, arrived, taken);
}

void engine_cancel(struct engine *engine, struct submission *submission, const struct fault *reason)
{
    if (submission->warming)
        warming_cancel(submission->warming, reason);
    scheduler_cancel(&engine->scheduler, &submission->job, reason);
}

/* A job that found no memory before it had its spools has touched nothing, and may fit without
 * them. A stream's piece cannot be sent again, since later ones were admitted. */
static void end_wrapped(struct engine *engine, struct submission *submission)
{
    struct job *job = &submission->job;
    bool lacked_memory = job->fault.code == FAULT_NO_MEMORY || job->fault.code == FAULT_TOO_LARGE;
    if (lacked_memory && !submission->gate.block && !job->sequence)
        fault_set(&job->fault, FAULT_BUSY, "wrap: %s", job->fault.message);
    engine_unreserve(engine, submission);
}

static void deliver(struct engine *engine, const struct progress *progress)
{
    const struct job *job = progress->job;
    struct submission *submission = CONTAINER_OF(job, struct submission, job);
    if (submission->warming && warming_continue(engine, submission))
        return;
    struct job_news news = { .is_done = progress->is_done,
                             .input_consumed = progress->input_consumed,
                             .output_ready = progress->output_ready };
    /* Until then workers may write to these. */
    if (news.is_done) {
        news.fault = job->fault.code ? &job->fault : NULL;
        news.times = &job->times;
        news.worker = job->worker;
        news.submitted_at = job->submitted_at;
        if (operands_are_wrapped(&job->operands))
            end_wrapped(engine, submission);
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
