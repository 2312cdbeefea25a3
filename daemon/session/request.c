#include "daemon/session/request.h"

#include "daemon/session/device_array.h"
#include "daemon/session/device_run.h"
#include "daemon/session/plan.h"
#include "daemon/session/push.h"
#include "daemon/session/steps.h"
#include "daemon/session/stream.h"
#include "daemon/session/watch.h"

static int serve_cancel(struct request *request, struct fault *fault)
{
    struct task *task = tasks_find(&request->session->tasks, request->job);
    session_reply(
        request->session,
        &(struct reply){ .id = request->id, .parts = REPLY_FOUND, .found = task != NULL });
    fault_set(fault, FAULT_CANCELLED, "the job was cancelled");
    if (task)
        task->kind->abort(task, fault);
    return 0;
}

static int serve_run(struct request *request, struct fault *fault)
{
    return (request->views ? device_run_serve : run_serve)(request, fault);
}

static const struct {
    operation *serve;
    bool is_new_work;
} operations[OP_COUNT] = {
    [OP_RUN] = { serve_run, true },
    [OP_BUFFER] = { buffer_serve, true },
    [OP_PLAN] = { plan_serve, true },
    [OP_CANCEL] = { serve_cancel, false },
    [OP_FREE] = { handle_serve_free, false },
    [OP_ARRAY] = { array_serve, true },
    [OP_STREAM] = { stream_serve, true },
    [OP_PUSH] = { push_serve, true },
    [OP_WATCH] = { watch_serve, true },
    [OP_ADVANCE] = { run_serve_advance, false },
    [OP_DEVICE_ARRAY] = { device_array_serve, true },
    [OP_COPY] = { device_run_serve, true },
    [OP_STEPS] = { steps_serve, true },
};

int request_serve(struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    if (operations[request->op].is_new_work && session->service->phase >= PHASE_DRAINING)
        fault_set(fault, FAULT_STOPPING, "the daemon is stopping");
    else if (!operations[request->op].serve(request, fault))
        return 0;
    session_refuse(session, &request->id, fault);
    if (request->op == OP_PUSH)
        push_refused(session, request->stream, request->sequence, fault);
    return fault->code;
}
