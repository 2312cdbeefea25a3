/* How a submitted job ends: fftd_wait(), fftd_descriptor() and fftd_cancel(). */
#include <inttypes.h>

#include "client/library/calls/client.h"
#include "client/library/calls/job.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"

static bool has_outcome(const void *argument)
{
    const fftd_client *client = argument;
    return !TAILQ_EMPTY(&client->pool.requests.finished);
}

static bool has_outcome_or_no_job(const void *argument)
{
    const fftd_client *client = argument;
    return has_outcome(client) || client->outcomes_due == 0;
}

static struct job *time_out(void)
{
    fault_set(error_latest(), FAULT_TIMEOUT, "no job finished in time");
    return NULL;
}

/* Each of the two gives a finished job, or NULL and the thread's latest failure. */
static struct job *await_any(fftd_client *client, uint64_t deadline)
{
    loop_condition *over = deadline == CLOCK_NEVER ? has_outcome_or_no_job : has_outcome;
    if (!has_outcome(client) && !loop_wait(&client->pool, over, client, deadline))
        return time_out();
    struct request *first = TAILQ_FIRST(&client->pool.requests.finished);
    if (!first)
        fault_set(error_latest(), FAULT_INVALID, "there is no job to wait for");
    return (struct job *)first;
}

static struct job *await_one(fftd_client *client, uint64_t id, uint64_t deadline)
{
    struct job *job = job_find(client, id);
    if (!job)
        return NULL;
    if (job->has_no_outcome) {
        fault_set(error_latest(), FAULT_INVALID, "id: job %" PRIu64 " has FFTD_NO_OUTCOME", id);
        return NULL;
    }
    if (job->request.owner == OWNER_CALL) {
        fault_set(error_latest(), FAULT_INVALID, "id: another thread waits for job %" PRIu64, id);
        return NULL;
    }
    dispatch_set_owner(&job->request, OWNER_CALL);
    if (job->request.state == REQUEST_FINISHED ||
        loop_wait(&client->pool, loop_request_finished, &job->request, deadline))
        return job;
    dispatch_set_owner(&job->request, OWNER_ANY_WAIT);
    return time_out();
}

int fftd_wait(fftd_client *client, uint64_t id, int timeout_ms, struct fftd_outcome *outcome)
{
    static const struct fftd_outcome none;
    if (outcome) {
        if (sized_check(outcome, "outcome"))
            return FAULT_INVALID;
        sized_write(outcome, &none, sizeof none);
    }
    uint64_t deadline = client_deadline(timeout_ms);
    int code = client_enter(client);
    if (code)
        return code;
    struct job *job =
        id == FFTD_ANY_JOB ? await_any(client, deadline) : await_one(client, id, deadline);
    code = job ? error_report(&job->request.fault) : error_latest()->code;
    if (job) {
        if (code)
            job->outcome.output_bytes = 0;
        if (outcome)
            sized_write(outcome, &job->outcome, sizeof job->outcome);
        client->outcomes_due--;
        dispatch_destroy(&job->request);
    }
    (job && client->pool.jobs_held ? client_leave_holding : client_leave)(client);
    return code;
}

int fftd_descriptor(fftd_client *client, int *descriptor)
{
    if (!descriptor)
        return error_null("descriptor");
    *descriptor = -1;
    int code = client_enter(client);
    if (code)
        return code;
    code = descriptor_open(&client->pool.descriptor);
    *descriptor = client->pool.descriptor.epoll;
    client_leave(client);
    return code;
}

static int cancel(struct request *job)
{
    if (job->kind->is_sent_once)
        return fault_set(error_latest(), FAULT_INVALID, "id: a stream's piece cannot be cancelled");
    if (job->cancelled || job->state == REQUEST_FINISHED)
        return 0;
    if (job->state == REQUEST_QUEUED && !job->is_sequenced) {
        fault_set(&job->fault, FAULT_CANCELLED, "cancelled before it was sent");
        dispatch_end(job);
        return 0;
    }
    if (job->state != REQUEST_QUEUED && !sender_can_withdraw(&job->connection->sender, job) &&
        !request_post_cancel(job))
        return FAULT_NO_MEMORY;
    job->cancelled = true;
    return 0;
}

int fftd_cancel(fftd_client *client, uint64_t id)
{
    int code = client_enter(client);
    if (code)
        return code;
    struct job *job = job_find(client, id);
    code = job ? cancel(&job->request) : FAULT_INVALID;
    client_leave(client);
    return code;
}
