#include "daemon/session/steps.h"

#include <stdlib.h>

#include "daemon/session/device_state.h"
#include "daemon/session/device_work.h"
#include "daemon/session/ordered_job.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* The engine has so many steps ahead, which keeps a device busy while the loop wakes up. */
#define MOST_AHEAD 32
#define CREDIT_PER_STEP 8

struct step {
    struct prepared *prepared;
    struct arrays arrays;
};

/* The steps that the engine has form a sliding window, whose entries are used in turn. */
struct window_entry {
    struct job_sink sink;
    struct steps *steps;
    struct submission *submission;
    bool is_in_flight;
};

struct steps {
    struct task task;
    struct ordered_job job;
    uint64_t ticket, charge; /* of its admission */
    enum priority priority;
    struct block *open_row; /* the steps use these two in turn */
    struct device_state device_state;
    struct block_waiter waiter;
    bool is_waiting;
    uint64_t repeats_left;
    uint32_t count, next; /* steps */
    unsigned window_size, next_entry, in_flight;
    struct window_entry window[MOST_AHEAD];
    struct job_news news; /* for the latency: of the last step, but with the first's time */
    struct fault fault;
    struct step list[];
};

static void destroy(struct steps *steps)
{
    for (uint32_t i = 0; i < steps->count; i++) {
        prepared_release(steps->list[i].prepared);
        arrays_release(&steps->list[i].arrays);
    }
    for (unsigned i = 0; i < steps->window_size; i++)
        submission_destroy(steps->window[i].submission);
    block_release(steps->open_row);
    device_state_release(&steps->device_state);
    free(steps);
}

/* For after any change. The job may be gone after it. */
static void go_on(struct steps *steps)
{
    steps->job.is_fed = steps->fault.code || steps->repeats_left == 0;
    steps->job.has_ended = steps->job.is_fed && steps->in_flight == 0;
    ordering_advance(steps->task.session);
}

static void fail(struct steps *steps, const struct fault *reason)
{
    if (steps->fault.code)
        return;
    steps->fault = *reason;
    if (steps->is_waiting)
        block_waiter_leave(&steps->waiter);
    steps->is_waiting = false;
    for (unsigned i = 0; i < steps->window_size; i++)
        if (steps->window[i].is_in_flight)
            engine_cancel(steps->task.session->service->engine, steps->window[i].submission,
                          reason);
}

static void abort_steps(struct task *task, const struct fault *reason)
{
    struct steps *steps = CONTAINER_OF(task, struct steps, task);
    if (steps->job.has_ended)
        return;
    fail(steps, reason);
    go_on(steps);
}

static const struct task_kind steps_task_kind = { .abort = abort_steps };

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    struct window_entry *entry = CONTAINER_OF(sink, struct window_entry, sink);
    struct steps *steps = entry->steps;
    entry->is_in_flight = false;
    steps->in_flight--;
    steps->news.worker = news->worker;
    if (!steps->news.submitted_at)
        steps->news.submitted_at = news->submitted_at;
    if (news->fault)
        fail(steps, news->fault);
    go_on(steps);
}

static void on_pinned(struct block_waiter *waiter)
{
    struct steps *steps = CONTAINER_OF(waiter, struct steps, waiter);
    steps->is_waiting = false;
    go_on(steps);
}

/* Returns whether a device can use all the host memory of the next step. */
static bool has_blocks(struct steps *steps)
{
    const struct block *open_row = steps->open_row;
    struct fault fault;
    if (steps->is_waiting)
        return false;
    int code = blocks_await(&open_row, 1, &steps->waiter, &fault);
    if (!code)
        code = arrays_await(&steps->list[steps->next].arrays, &steps->waiter, &fault);
    steps->is_waiting = code == FAULT_BUSY;
    if (code && !steps->is_waiting)
        abort_steps(&steps->task, &fault);
    return !code;
}

static bool feed(struct ordered_job *job)
{
    struct steps *steps = CONTAINER_OF(job, struct steps, job);
    struct session *session = steps->task.session;
    struct window_entry *entry = &steps->window[steps->next_entry];
    const struct step *step = &steps->list[steps->next];
    if (entry->is_in_flight || !has_blocks(steps))
        return job->is_fed;
    struct job_order order = { .prepared = step->prepared,
                               .sink = &entry->sink,
                               .share = session->account->share,
                               .sequence = session->ordering.sequence,
                               .priority = steps->priority };
    if (step->prepared->open_row_bytes)
        order.operands.open_row = steps->open_row->memory;
    if (step->prepared->device_state_bytes)
        device_state_lend(&steps->device_state, &order);
    arrays_lend(&step->arrays, &order.operands);
    engine_submit(session->service->engine, entry->submission, &order);
    entry->is_in_flight = true;
    steps->in_flight++;
    steps->next_entry = (steps->next_entry + 1) % steps->window_size;
    steps->next = (steps->next + 1) % steps->count;
    steps->repeats_left -= steps->next == 0;
    job->is_fed = steps->repeats_left == 0;
    return true;
}

static void answer(struct ordered_job *job)
{
    struct steps *steps = CONTAINER_OF(job, struct steps, job);
    struct session *session = steps->task.session;
    session_count_job(session, steps->fault.code ? NULL : &steps->news);
    if (steps->fault.code)
        session_refuse(session, &steps->task.id, &steps->fault);
    else
        session_reply(session, &(struct reply){ .id = steps->task.id });
    task_close(&steps->task);
    account_dismiss(session->account, RESOURCE_JOBS, steps->charge, steps->ticket);
    destroy(steps);
}

static const struct ordered_kind steps_kind = { .feed = feed, .answer = answer };

/* NULL on failure. */
static struct prepared *read_step(struct steps *steps, const struct request *request,
                                  uint32_t index, struct fault *fault)
{
    struct step_request given;
    if (request->steps.read(request->steps.list, index, &given, fault))
        return NULL;
    given.request.session = request->session;
    struct uses *uses = &steps->job.uses;
    if (given.request.spec)
        return device_work_of_transform(&given.request, uses, &steps->list[index].arrays, fault);
    return device_work_of_expression(&given.request, &given.expression, uses, fault);
}

static int prepare(struct steps *steps, const struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    uint64_t row_bytes = 0, state_bytes = 0;
    credit_spend(session, (uint64_t)steps->count * CREDIT_PER_STEP);
    for (uint32_t i = 0; i < steps->count; i++) {
        if (!(steps->list[i].prepared = read_step(steps, request, i, fault)))
            return steps->count == 1
                       ? fault->code
                       : fault_set(fault, fault->code, "step %u: %s", i, fault->message);
        row_bytes = larger(row_bytes, steps->list[i].prepared->open_row_bytes);
        state_bytes = larger(state_bytes, steps->list[i].prepared->device_state_bytes);
    }
    if (device_state_open(&steps->device_state, session, STATE_OF_ORDERED_JOB, state_bytes, fault))
        return fault->code;
    steps->window_size =
        (unsigned)smaller(saturated_product(steps->count, steps->repeats_left), MOST_AHEAD);
    for (struct window_entry *entry = steps->window; entry < steps->window + steps->window_size;
         entry++) {
        *entry = (struct window_entry){ .sink = { on_news }, .steps = steps };
        if (!(entry->submission = submission_create()))
            return fault_no_memory(fault);
    }
    return row_bytes ? staging_take(&session->service->staging, session->account,
                                    RESOURCE_INLINE_BYTES, row_bytes, &steps->open_row, fault)
                     : 0;
}

int steps_serve(struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    uint32_t count = request->steps.count;
    uint64_t ticket, most_jobs = ledger_user_limit(&session->service->ledger, RESOURCE_JOBS);
    uint64_t charge = smaller(larger(count, 1), most_jobs);
    if (ordering_check(request, fault) ||
        account_admit(session->account, RESOURCE_JOBS, charge, &ticket, fault))
        return fault->code;
    struct steps *steps = calloc(1, sizeof *steps + count * sizeof *steps->list);
    if (!steps) {
        account_dismiss(session->account, RESOURCE_JOBS, charge, ticket);
        return fault_no_memory(fault);
    }
    steps->job =
        (struct ordered_job){ .kind = &steps_kind, .task = &steps->task, .fault = &steps->fault };
    steps->ticket = ticket;
    steps->charge = charge;
    steps->priority = request->priority;
    steps->waiter.on_pinned = on_pinned;
    steps->repeats_left = count ? larger(request->repeats, 1) : 0;
    steps->count = count;
    steps->news.worker = -1;
    if (prepare(steps, request, fault) ||
        task_open(&steps->task, &steps_task_kind, session, request->id, fault)) {
        account_dismiss(session->account, RESOURCE_JOBS, charge, ticket);
        uses_release(&steps->job.uses);
        destroy(steps);
        return fault->code;
    }
    ordering_add(&steps->job);
    go_on(steps);
    return 0;
}
