#include "daemon/session/planning.h"

#include <stdlib.h>

#include "protocol/common/macros.h"

struct planning {
    struct task task;
    struct job_sink sink;
    struct submission *submission;
    struct handle *handle;
    struct prepared *own; /* or NULL */
    struct reply reply;
};

static void free_planning(struct planning *planning)
{
    if (!planning)
        return;
    submission_destroy(planning->submission);
    prepared_release(planning->own);
    free(planning);
}

static void abort_planning(struct task *task, const struct fault *reason)
{
    engine_cancel(task->session->service->engine,
                  CONTAINER_OF(task, struct planning, task)->submission, reason);
}

static const struct task_kind planning_kind = { .abort = abort_planning };

static void finish(struct planning *planning, const struct fault *fault)
{
    struct session *session = planning->task.session;
    if (fault) {
        session_refuse(session, &planning->task.id, fault);
        handle_free(session, planning->handle);
    } else {
        planning->handle->is_ready = true;
        session_reply(session, &planning->reply);
    }
    task_close(&planning->task);
    free_planning(planning);
}

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    finish(CONTAINER_OF(sink, struct planning, sink), news->fault);
}

/* NULL on failure. */
static struct planning *open_planning(const struct request *request, struct handle *handle,
                                      const struct reply *reply, struct job_order *order,
                                      struct fault *fault)
{
    struct session *session = request->session;
    struct planning *planning = calloc(1, sizeof *planning);
    if (planning)
        planning->submission = submission_create();
    if (!planning || !planning->submission)
        fault_no_memory(fault);
    if (!planning || !planning->submission ||
        task_open(&planning->task, &planning_kind, session, request->id, fault)) {
        free_planning(planning);
        handle_free(session, handle);
        return NULL;
    }
    planning->sink.on_news = on_news;
    planning->handle = handle;
    planning->reply = *reply;
    planning->reply.id = request->id;
    order->sink = &planning->sink;
    order->share = session->account->share;
    return planning;
}

int planning_start(const struct request *request, struct handle *handle,
                   const struct prepared *prepared, const struct reply *reply, struct fault *fault)
{
    struct job_order order = { .prepared = prepared };
    struct planning *planning = open_planning(request, handle, reply, &order, fault);
    if (!planning)
        return fault->code;
    if (engine_warm(request->session->service->engine, planning->submission, &order, 0, fault))
        finish(planning, fault);
    return 0;
}

int planning_run(const struct request *request, struct handle *handle, struct prepared *prepared,
                 unsigned worker, struct fault *fault)
{
    struct job_order order = { .prepared = prepared, .is_bound = true, .worker = worker };
    struct planning *planning = open_planning(request, handle, &(struct reply){ 0 }, &order, fault);
    if (!planning) {
        prepared_release(prepared);
        return fault->code;
    }
    planning->own = prepared;
    engine_submit(request->session->service->engine, planning->submission, &order);
    return 0;
}
