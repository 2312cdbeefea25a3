#include "daemon/session/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/session/plan.h"
#include "protocol/common/clock.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* An inline result goes out in pieces once this much of it is ready. */
#define PIECE_BYTES (256 * KIB)
/* A job with this much inline input starts before all of it has come. */
#define GATED_BYTES MIB

/* Runs are too large for malloc's fast paths. AddressSanitizer should see each one freed. */
#ifdef __SANITIZE_ADDRESS__
#define MOST_SPARE_RUNS 0
#else
#define MOST_SPARE_RUNS 1024
#endif

static struct run *take_spare(struct spare_runs *spares)
{
    struct run *run = spares->first;
    spares->first = run->next_spare;
    spares->count--;
    return run;
}

struct run *run_create(struct service *service, const struct run_kind *kind)
{
    struct spare_runs *spares = &service->spares[kind->pool];
    struct run *run = spares->first ? take_spare(spares) : calloc(1, kind->bytes);
    if (!run)
        return NULL;
    memset(run, 0, offsetof(struct run, next_spare));
    run->kind = kind;
    run->fault.code = 0;
    return run;
}

static void free_run(struct run *run)
{
    submission_destroy(run->submission);
    free(run);
}

void run_destroy(struct service *service, struct run *run)
{
    struct spare_runs *spares = &service->spares[run->kind->pool];
    if (run->is_reserved)
        engine_unreserve(service->engine, run->submission);
    placement_release(&run->placement);
    device_state_release(&run->device_state);
    arrays_release(&run->arrays);
    prepared_release(run->prepared);
    if (spares->count == MOST_SPARE_RUNS) {
        free_run(run);
        return;
    }
    run->next_spare = spares->first;
    spares->first = run;
    spares->count++;
}

void runs_release_spares(struct service *service)
{
    for (int pool = 0; pool < RUN_POOLS; pool++)
        while (service->spares[pool].first)
            free_run(take_spare(&service->spares[pool]));
}

/* Sends the result as far as it is ready. */
static void send_result(struct run *run, uint64_t ready, bool more)
{
    struct reply reply = { .id = run->task.id, .more = more, .block = run->placement.block };
    if (!run->is_described)
        run->kind->describe(run, &reply);
    run->is_described = true;
    reply.times = run->order.is_timed && !more ? run->news.times : NULL;
    reply.bytes = run->placement.output.buffer ? 0 : ready - run->flow.taken;
    reply.samples = reply.bytes ? run->order.operands.output + run->flow.taken : NULL;
    run->flow.taken = ready;
    session_reply(run->task.session, &reply);
}

void run_finish(struct run *run)
{
    struct session *session = run->task.session;
    session_count_job(session, run->fault.code ? NULL : &run->news);
    if (run->fault.code)
        session_refuse(session, &run->task.id, &run->fault);
    else if (run->is_brief)
        session_complete(session, run->task.id);
    else
        send_result(run, run->prepared->layout.output_bytes, false);
    task_close(&run->task);
    account_dismiss(session->account, RESOURCE_JOBS, 1, run->ticket);
    run_destroy(session->service, run);
}

static void end(struct run *run)
{
    run->has_ended = true;
    run->kind->ended(run);
}

static void note_waiting(struct run *run)
{
    run->task.needs_client = flow_needs_client(&run->flow, &run->order);
    task_set_stalled(&run->task, flow_is_stalled(&run->flow, &run->order));
}

/* Tells the client of a wrapped job how much of its windows it can use. */
static void report_windows(struct run *run, uint64_t consumed, uint64_t ready)
{
    struct flow *flow = &run->flow;
    const struct operands *operands = &run->order.operands;
    consumed = operands->input_wrap ? larger(consumed, flow->consumed) : 0;
    ready = operands->output_wrap ? larger(ready, flow->ready) : 0;
    if (consumed == flow->consumed && ready == flow->ready)
        return;
    flow->consumed = consumed;
    flow->ready = ready;
    note_waiting(run);
    session_reply(run->task.session, &(struct reply){ .id = run->task.id,
                                                      .parts = REPLY_PROGRESS,
                                                      .more = true,
                                                      .consumed = consumed,
                                                      .ready = ready });
}

/* A client that is not duplex may work in place, and overwrite input that it has not sent. */
static void report_inline(struct run *run, uint64_t ready)
{
    struct flow *flow = &run->flow;
    flow->ready = larger(flow->ready, ready);
    if (flow->ready >= flow->taken + PIECE_BYTES && (run->is_duplex || !run->task.is_receiving))
        send_result(run, flow->ready, true);
}

static bool has_all_input(const struct run *run)
{
    return !run->order.is_gated ||
           (!run->task.is_receiving && run->flow.passed == run->prepared->layout.input_bytes);
}

/* For after any step of a submitted job, with what the engine has just told of it, or zeros. */
static void go_on(struct run *run, uint64_t consumed, uint64_t ready)
{
    if (run->news.is_done && (run->fault.code || has_all_input(run)))
        end(run);
    else if (run->fault.code)
        return;
    else if (operands_are_wrapped(&run->order.operands))
        report_windows(run, run->news.is_done ? run->flow.passed : consumed, ready);
    else
        report_inline(run, ready);
}

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    struct run *run = CONTAINER_OF(sink, struct run, sink);
    if (news->is_done)
        run->news = *news;
    if (news->fault && !run->fault.code)
        run->fault = *news->fault;
    go_on(run, news->input_consumed, news->output_ready);
}

void run_submit(struct run *run)
{
    run->state = RUN_SUBMITTED;
    run->is_reserved = false;
    engine_submit(run->task.session->service->engine, run->submission, &run->order);
}

static void open_gate(struct run *run)
{
    if (!run->news.is_done)
        engine_advance(run->task.session->service->engine, run->submission, run->flow.passed,
                       run->flow.taken);
}

void run_pass_input(struct run *run, uint64_t bytes)
{
    if (!run->order.is_gated || run->has_ended)
        return;
    run->flow.passed = bytes;
    open_gate(run);
    go_on(run, 0, 0);
}

static void start(struct run *run);

static void on_pinned(struct block_waiter *waiter)
{
    start(CONTAINER_OF(waiter, struct run, waiter));
}

static int await_blocks(struct run *run)
{
    const struct block *blocks[] = { run->placement.block, run->carry, run->next_carry,
                                     run->open_row };
    run->waiter.on_pinned = on_pinned;
    bool has_blocks = run->placement.block || run->prepared->is_stream;
    int code = has_blocks
                   ? blocks_await(blocks, sizeof blocks / sizeof(void *), &run->waiter, &run->fault)
                   : 0;
    return code ? code : arrays_await(&run->arrays, &run->waiter, &run->fault);
}

static void start(struct run *run)
{
    int code = await_blocks(run);
    run->state = code == FAULT_BUSY ? RUN_WAITING : RUN_READY;
    if (code != FAULT_BUSY)
        (code ? end : run->kind->ready)(run);
}

static void on_input(struct run *run)
{
    if (run->state == RUN_RECEIVING)
        start(run);
    else if (run->state != RUN_WAITING)
        run->kind->ready(run);
}

static void on_all_samples(struct task *task)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    if (!run->order.operands.input_wrap)
        run->flow.arrived = run->prepared->layout.input_bytes;
    if (run->flow.passed == run->flow.arrived && run->state == RUN_SUBMITTED)
        go_on(run, 0, 0);
    else
        on_input(run);
}

static void on_samples(struct task *task)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    run->flow.arrived = task->received;
    if (run->order.is_gated)
        on_input(run);
}

static void abort_run(struct task *task, const struct fault *reason)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    if (run->has_ended || run->fault.code)
        return;
    /* Only a job that has all its samples may still succeed. */
    if (run->state != RUN_SUBMITTED || !has_all_input(run))
        run->fault = *reason;
    task_stop_receiving(task);
    if (run->state == RUN_WAITING)
        block_waiter_leave(&run->waiter);
    if (run->state == RUN_SUBMITTED && !run->news.is_done)
        engine_cancel(task->session->service->engine, run->submission, reason);
    else
        end(run);
}

static const struct task_kind running_kind = { .start = on_all_samples,
                                               .on_samples = on_samples,
                                               .abort = abort_run };

int run_serve_advance(struct request *request, struct fault *fault)
{
    struct task *task = tasks_find(&request->session->tasks, request->job);
    if (!task || task->kind != &running_kind)
        return 0;
    struct run *run = CONTAINER_OF(task, struct run, task);
    uint64_t arrived = run->flow.arrived;
    if (run->has_ended || run->fault.code || !operands_are_wrapped(&run->order.operands))
        return 0;
    if (flow_advance(&run->flow, &run->order, request->written, request->taken, fault)) {
        abort_run(task, fault);
        return 0;
    }
    note_waiting(run);
    if (run->state == RUN_SUBMITTED)
        open_gate(run);
    if (run->flow.arrived > arrived)
        on_input(run);
    return 0;
}

int run_check_size(const struct layout *layout, const struct settings *settings,
                   struct fault *fault)
{
    uint64_t bytes = layout->input_bytes + layout->output_bytes;
    if (bytes <= settings->max_job_bytes)
        return 0;
    return fault_set(fault, FAULT_TOO_LARGE,
                     "shape: the job has %" PRIu64 " bytes, and max_job_bytes is %" PRIu64, bytes,
                     settings->max_job_bytes);
}

static int make_submission(struct run *run, struct fault *fault)
{
    if (!run->submission)
        run->submission = submission_create();
    return run->submission ? 0 : fault_no_memory(fault);
}

static int reserve_spools(struct run *run, struct engine *engine, struct fault *fault)
{
    if (!operands_are_wrapped(&run->order.operands))
        return 0;
    run->is_reserved = !engine_reserve(engine, run->submission, &run->order, fault);
    return run->is_reserved ? 0 : fault->code;
}

static int take_device_state(struct run *run, const struct request *request, struct fault *fault)
{
    if (run->prepared->is_stream)
        return 0;
    return device_state_open(&run->device_state, request->session,
                             request->views ? STATE_OF_ORDERED_JOB : STATE_OF_JOB,
                             run->prepared->device_state_bytes, fault);
}

static void fill_order(struct run *run, const struct request *request)
{
    struct job_order *order = &run->order;
    const struct layout *layout = &run->prepared->layout;
    bool may_write_early = request->duplex || !request->output.is_given;
    order->sink = &run->sink;
    order->is_timed = request->timing;
    order->is_gated =
        order->operands.input_wrap || (run->task.expected >= GATED_BYTES && may_write_early);
    order->reports_progress = !request->output.is_given && layout->output_bytes > PIECE_BYTES &&
                              !run->prepared->is_stream;
    order->priority = request->priority;
    if (request->deadline_us)
        order->deadline = clock_ns() + saturated_product(request->deadline_us, NS_PER_US);
    arrays_lend(&run->arrays, &order->operands);
    device_state_lend(&run->device_state, order);
}

int run_open(struct run *run, struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    struct service *service = session->service;
    struct job_order *order = &run->order;
    const struct layout *layout = &run->prepared->layout;
    order->prepared = run->prepared;
    order->share = session->account->share;
    if (make_submission(run, fault) || run_check_size(layout, service->settings, fault) ||
        account_admit(session->account, RESOURCE_JOBS, 1, &run->ticket, fault)) {
        run_destroy(service, run);
        return fault->code;
    }
    if (placement_open(&run->placement, request, run->prepared, &order->operands, fault) ||
        take_device_state(run, request, fault) || reserve_spools(run, service->engine, fault) ||
        task_open(&run->task, &running_kind, session, request->id, fault)) {
        account_dismiss(session->account, RESOURCE_JOBS, 1, run->ticket);
        run_destroy(service, run);
        return fault->code;
    }
    run->is_brief = request->is_brief;
    task_set_short(&run->task, run->is_brief && run->prepared->is_program);
    run->is_duplex = request->duplex;
    run->sink.on_news = on_news;
    task_expect(&run->task, run->placement.block, order->operands.input,
                request->input.is_given ? 0 : layout->input_bytes);
    fill_order(run, request);
    if (run->is_reserved)
        note_waiting(run);
    request->receiver = &run->task;
    return 0;
}

static void submit_lone(struct run *run)
{
    if (run->state == RUN_READY)
        run_submit(run);
    run_pass_input(run, run->flow.arrived);
}

void run_describe_layout(const struct run *run, struct reply *reply)
{
    reply->layout = &run->prepared->layout;
}

static const struct run_kind lone_kind = { .bytes = sizeof(struct run),
                                           .pool = RUN_POOL_JOBS,
                                           .ready = submit_lone,
                                           .ended = run_finish,
                                           .describe = run_describe_layout };

int run_serve(struct request *request, struct fault *fault)
{
    if (request->has_sequence)
        return fault_set(fault, FAULT_INVALID, "sequence: is only for a job on device arrays");
    struct run *run = run_create(request->session->service, &lone_kind);
    if (!run)
        return fault_no_memory(fault);
    run->is_described = !request->spec && request->output.is_given;
    run->prepared = plan_of(request, fault);
    if (run->prepared && !arrays_open(&run->arrays, request, &run->prepared->spec, fault))
        return run_open(run, request, fault);
    run_destroy(request->session->service, run);
    return fault->code;
}
