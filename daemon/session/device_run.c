#include "daemon/session/device_run.h"

#include "daemon/session/device_work.h"
#include "daemon/session/ordered_job.h"
#include "daemon/session/run.h"
#include "protocol/common/macros.h"

struct device_run {
    struct run run; /* first, as run_create() makes it */
    struct ordered_job job;
};

static struct run *run_of(struct ordered_job *job)
{
    return &CONTAINER_OF(job, struct device_run, job)->run;
}

static bool feed(struct ordered_job *job)
{
    struct run *run = run_of(job);
    if (run->state != RUN_READY)
        return false;
    job->is_fed = true;
    run_submit(run);
    run_pass_input(run, run->flow.arrived);
    return true;
}

static void answer(struct ordered_job *job)
{
    run_finish(run_of(job));
}

static const struct ordered_kind ordered_kind = { .feed = feed, .answer = answer };

static void on_ready(struct run *run)
{
    if (run->state == RUN_SUBMITTED)
        run_pass_input(run, run->flow.arrived);
    else
        ordering_advance(run->task.session);
}

static void on_ended(struct run *run)
{
    task_stop_receiving(&run->task);
    CONTAINER_OF(run, struct device_run, run)->job.has_ended = true;
    ordering_advance(run->task.session);
}

static const struct run_kind device_run_kind = { .bytes = sizeof(struct device_run),
                                                 .pool = RUN_POOL_ORDERED,
                                                 .ready = on_ready,
                                                 .ended = on_ended,
                                                 .describe = run_describe_layout };

int device_run_serve(struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    if (ordering_check(request, fault))
        return fault->code;
    struct run *run = run_create(session->service, &device_run_kind);
    if (!run)
        return fault_no_memory(fault);
    struct uses uses = { 0 };
    run->order.sequence = session->ordering.sequence;
    run->prepared = request->op == OP_COPY
                        ? device_work_of_copy(request, &uses, fault)
                        : device_work_of_transform(request, &uses, &run->arrays, fault);
    if (!run->prepared)
        run_destroy(session->service, run);
    else if (!run_open(run, request, fault)) {
        struct ordered_job *job = &CONTAINER_OF(run, struct device_run, run)->job;
        *job = (struct ordered_job){
            .kind = &ordered_kind, .task = &run->task, .fault = &run->fault, .uses = uses
        };
        ordering_add(job);
        return 0;
    }
    uses_release(&uses);
    return fault->code;
}
