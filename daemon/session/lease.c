#include "daemon/session/lease.h"

#include <string.h>

#include "daemon/session/placement.h"
#include "daemon/session/plan.h"
#include "daemon/session/run.h"
#include "protocol/common/clock.h"
#include "protocol/common/macros.h"

bool lease_is_possible(const struct session *session)
{
    const struct service *service = session->service;
    return service->phase == PHASE_SERVING && service->lease_count < ENGINE_MOST_SOURCES &&
           session->tasks.short_count == session->tasks.by_id.count &&
           account_has_plenty(session->account, RESOURCE_JOBS, SOURCE_DEPTH);
}

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    struct lease *lease = CONTAINER_OF(sink, struct lease, sink);
    lease->has_ended = news->is_done;
    session_wake(lease->session);
}

static bool admit(struct lease *lease, const struct request *request)
{
    struct session *session = request->session;
    struct fault unused;
    const struct prepared *prepared = lease->prepared = plan_of(request, &unused);
    if (!prepared || !prepared->is_program || prepared->open_row_bytes ||
        prepared->device_state_bytes ||
        run_check_size(&prepared->layout, session->service->settings, &unused) ||
        arrays_open(&lease->arrays, request, &prepared->spec, &unused))
        return false;
    lease->submission = submission_create();
    return lease->submission &&
           !account_admit(session->account, RESOURCE_JOBS, SOURCE_DEPTH, &lease->ticket, &unused);
}

static void release(struct lease *lease)
{
    submission_destroy(lease->submission);
    arrays_release(&lease->arrays);
    prepared_release(lease->prepared);
}

bool lease_open(struct lease *lease, const struct request *request, struct job_source *source)
{
    struct session *session = lease->session = request->session;
    struct service *service = session->service;
    if (!admit(lease, request)) {
        release(lease);
        return false;
    }
    pthread_mutex_init(&lease->lock, NULL);
    lease->sink.on_news = on_news;
    LIST_INSERT_HEAD(&service->leases, lease, link);
    service->lease_count++;
    struct job_order order = { .prepared = lease->prepared,
                               .sink = &lease->sink,
                               .share = session->account->share,
                               .source = source,
                               .priority = request->priority };
    arrays_lend(&lease->arrays, &order.operands);
    engine_submit(service->engine, lease->submission, &order);
    return true;
}

void lease_recall(struct lease *lease)
{
    static const struct fault recalled = { FAULT_CANCELLED, "the lease was recalled" };
    if (!lease->has_ended)
        engine_cancel(lease->session->service->engine, lease->submission, &recalled);
}

static void tally(struct lease *lease)
{
    struct service *service = lease->session->service;
    pthread_mutex_lock(&lease->lock);
    uint64_t count = lease->successes.count;
    if (count) {
        latency_add_all(&service->latencies[lease->worker], clock_ns(), &lease->successes);
        memset(&lease->successes, 0, sizeof lease->successes);
    }
    pthread_mutex_unlock(&lease->lock);
    lease->session->jobs_done += count;
    service->tally.completed += count;
    service->tally.ring_jobs += count;
    service->tally.leased_jobs += count;
}

void lease_close(struct lease *lease)
{
    struct session *session = lease->session;
    tally(lease);
    pthread_mutex_destroy(&lease->lock);
    LIST_REMOVE(lease, link);
    session->service->lease_count--;
    account_dismiss(session->account, RESOURCE_JOBS, SOURCE_DEPTH, lease->ticket);
    release(lease);
}

bool lease_locate(const struct lease *lease, struct place input, struct place output,
                  struct source_job *job)
{
    struct placement found;
    struct fault unused;
    if (placement_find(&found, lease->session, input, output, lease->prepared, &unused))
        return false;
    job->input = found.input.memory;
    job->output = found.output.memory;
    return true;
}

void lease_count_successes(struct lease *lease, int worker, const uint64_t *took_ns, unsigned count)
{
    pthread_mutex_lock(&lease->lock);
    lease->worker = worker;
    for (unsigned i = 0; i < count; i++)
        durations_add(&lease->successes, took_ns[i]);
    pthread_mutex_unlock(&lease->lock);
}

void leases_tally(struct service *service)
{
    struct lease *lease;
    LIST_FOREACH (lease, &service->leases, link)
        tally(lease);
}
