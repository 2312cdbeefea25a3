#include "daemon/session/planning.h"

#include <stdlib.h>

#include "protocol/common/macros.h"

struct planning {
    struct task task;
    struct job_sink sink;
    struct submission *submission;
    struct handle *handle;
    struct reply reply;
};

static void free_planning(struct planning *planning)
{
    if (planning)
        submission_destroy(planning->submission);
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

int planning_start(const struct request *request, struct handle *handle,
                   const struct prepared *prepared, const struct reply *reply, struct fault *fault)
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
        return fault->code;
    }
    planning->sink.on_news = on_news;
    planning->handle = handle;
    planning->reply = *reply;
    planning->reply.id = request->id;
    struct job_order order = { .prepared = prepared,
                               .sink = &planning->sink,
                               .share = session->account->share };
    if (engine_warm(session->service->engine, planning->submission, &order, 0, fault))
        finish(planning, fault);
    return 0;
}
