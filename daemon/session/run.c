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
    range_release(&run->input);
    range_release(&run->output);
    block_release(run->block);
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
static void send_result(struct run *run, uint64_t output_ready, bool more)
{
    struct reply reply = { .id = run->task.id, .more = more, .block = run->block };
    if (!run->is_described)
        run->kind->describe(run, &reply);
    run->is_described = true;
    reply.times = run->order.is_timed && !more ? run->news.times : NULL;
    reply.bytes = run->output.buffer ? 0 : output_ready - run->output_sent;
    reply.samples = reply.bytes ? run->order.operands.output + run->output_sent : NULL;
    run->output_sent = output_ready;
    session_reply(run->task.session, &reply);
}

static void count_success(struct session *session, const struct job_news *news)
{
    struct service *service = session->service;
    service->tally.completed++;
    session->jobs_done++;
    if (news->worker >= 0)
        latency_add(&service->latencies[news->worker], service->collected_at,
                    excess(service->collected_at, news->submitted_at));
}

void run_finish(struct run *run)
{
    struct session *session = run->task.session;
    if (run->fault.code) {
        session->service->tally.failed++;
        session_refuse(session, &run->task.id, &run->fault);
    } else {
        count_success(session, &run->news);
        if (run->is_brief)
            session_complete(session, run->task.id);
        else
            send_result(run, run->prepared->layout.output_bytes, false);
    }
    task_close(&run->task);
    account_dismiss(session->account, RESOURCE_JOBS, 1, run->ticket);
    run_destroy(session->service, run);
}

static void on_news(struct job_sink *sink, const struct job_news *news)
{
    struct run *run = CONTAINER_OF(sink, struct run, sink);
    if (news->is_done) {
        run->news = *news;
        if (news->fault)
            run->fault = *news->fault;
        run->kind->ended(run);
    } else if (news->output_ready >= run->output_sent + PIECE_BYTES) {
        send_result(run, news->output_ready, true);
    }
}

void run_submit(struct run *run)
{
    run->state = RUN_SUBMITTED;
    engine_submit(run->task.session->service->engine, run->submission, &run->order);
}

static void start(struct task *task);

static void on_pinned(struct block_waiter *waiter)
{
    start(&CONTAINER_OF(waiter, struct run, waiter)->task);
}

static int await_blocks(struct run *run)
{
    const struct array *filter = run->arrays.filter, *window = run->arrays.window;
    const struct block *blocks[] = { run->block,
                                     run->carry,
                                     run->next_carry,
                                     run->open_row,
                                     filter ? filter->block : NULL,
                                     window ? window->block : NULL };
    int code = 0;
    run->waiter.on_pinned = on_pinned;
    for (size_t i = 0; i < sizeof blocks / sizeof(void *) && !code; i++)
        code = blocks[i] ? block_await(blocks[i], &run->waiter, &run->fault) : 0;
    return code;
}

static void start(struct task *task)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    bool has_blocks =
        run->block || run->prepared->is_stream || run->arrays.filter || run->arrays.window;
    int code = has_blocks ? await_blocks(run) : 0;
    run->state = code == FAULT_BUSY ? RUN_WAITING : RUN_READY;
    if (code != FAULT_BUSY)
        (code ? run->kind->ended : run->kind->ready)(run);
}

static void abort_run(struct task *task, const struct fault *reason)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    if (run->state == RUN_SUBMITTED) {
        engine_cancel(task->session->service->engine, run->submission, reason);
        return;
    }
    if (run->state == RUN_WAITING)
        block_waiter_leave(&run->waiter);
    run->fault = *reason;
    run->kind->ended(run);
}

static const struct task_kind running_kind = { .start = start, .abort = abort_run };

static int check_size(const struct layout *layout, const struct settings *settings,
                      struct fault *fault)
{
    uint64_t bytes = layout->input_bytes + layout->output_bytes;
    if (bytes <= settings->max_job_bytes)
        return 0;
    return fault_set(fault, FAULT_TOO_LARGE,
                     "shape: the job has %" PRIu64 " bytes, and max_job_bytes is %" PRIu64, bytes,
                     settings->max_job_bytes);
}

static int find_ranges(struct run *run, const struct request *request, struct fault *fault)
{
    const struct spec *spec = &run->prepared->spec;
    const struct layout *layout = &run->prepared->layout;
    if ((request->input.is_given &&
         range_open(&run->input, request->session, "input", request->input, layout->input_bytes,
                    spec->dtype, fault)) ||
        (request->output.is_given &&
         range_open(&run->output, request->session, "output", request->output, layout->output_bytes,
                    layout->dtype, fault)))
        return fault->code;
    if (!request->input.is_given || !request->output.is_given)
        return 0;
    return spec_check_overlap(spec, layout, (uintptr_t)run->input.memory,
                              (uintptr_t)run->output.memory, fault);
}

/* Where an array of this size goes in a block that has `*used` bytes so far. */
static uint64_t append(uint64_t *used, uint64_t bytes)
{
    uint64_t offset = bytes ? round_up(*used, STAGING_ALIGNMENT) : *used;
    *used = offset + bytes;
    return offset;
}

static int place_samples(struct run *run, const struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    struct operands *operands = &run->order.operands;
    const struct layout *layout = &run->prepared->layout;
    bool is_piece = run->prepared->is_stream;
    uint64_t input_bytes = request->input.is_given ? 0 : layout->input_bytes;
    uint64_t output_bytes = request->output.is_given ? 0 : layout->output_bytes;
    uint64_t row_bytes = is_piece ? 0 : run->prepared->open_row_bytes, used = output_bytes;
    uint64_t row_at = append(&used, row_bytes), input_at = append(&used, input_bytes);
    if (task_check_samples(input_bytes, request->bytes, request->more, fault) ||
        (used > 0 && staging_take(&session->service->staging, session->account,
                                  RESOURCE_INLINE_BYTES, used, &run->block, fault)))
        return fault->code;
    operands->input = input_bytes ? run->block->memory + input_at : run->input.memory;
    operands->output = output_bytes ? run->block->memory : run->output.memory;
    operands->open_row = row_bytes ? run->block->memory + row_at : NULL;
    run->order.reports_progress = output_bytes > PIECE_BYTES && !is_piece;
    return 0;
}

static int make_submission(struct run *run, struct fault *fault)
{
    if (!run->submission)
        run->submission = submission_create();
    return run->submission ? 0 : fault_no_memory(fault);
}

int run_open(struct run *run, struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    struct service *service = session->service;
    struct job_order *order = &run->order;
    const struct layout *layout = &run->prepared->layout;
    if (make_submission(run, fault) || check_size(layout, service->settings, fault) ||
        account_admit(session->account, RESOURCE_JOBS, 1, &run->ticket, fault)) {
        run_destroy(service, run);
        return fault->code;
    }
    if (find_ranges(run, request, fault) || place_samples(run, request, fault) ||
        task_open(&run->task, &running_kind, session, request->id, fault)) {
        account_dismiss(session->account, RESOURCE_JOBS, 1, run->ticket);
        run_destroy(service, run);
        return fault->code;
    }
    run->is_brief = request->is_brief;
    run->sink.on_news = on_news;
    order->prepared = run->prepared;
    order->sink = &run->sink;
    order->share = session->account->share;
    order->is_timed = request->timing;
    order->priority = request->priority;
    if (request->deadline_us)
        order->deadline = clock_ns() + saturated_product(request->deadline_us, NS_PER_US);
    order->operands.filter = run->arrays.filter ? run->arrays.filter->resident : NULL;
    order->operands.window = run->arrays.window ? run->arrays.window->resident : NULL;
    task_expect(&run->task, order->operands.input,
                request->input.is_given ? 0 : layout->input_bytes);
    request->receiver = &run->task;
    return 0;
}

static void describe(const struct run *run, struct reply *reply)
{
    reply->layout = &run->prepared->layout;
}

static const struct run_kind lone_kind = { .bytes = sizeof(struct run),
                                           .pool = RUN_POOL_JOBS,
                                           .ready = run_submit,
                                           .ended = run_finish,
                                           .describe = describe };

int run_serve(struct request *request, struct fault *fault)
{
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
