#include "daemon/ops/run.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/net/reply.h"
#include "daemon/ops/plan.h"
#include "daemon/server.h"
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

static struct run *spare_runs[MOST_SPARE_RUNS + 1];
static int spare_count;

static struct run *new_run(void)
{
    struct run *run = spare_count ? spare_runs[--spare_count] : malloc(sizeof *run);
    /* run_open() sets the rest. */
    return run ? memset(run, 0, offsetof(struct run, work)) : NULL;
}

static void free_run(struct run *run)
{
    range_release(&run->input);
    range_release(&run->output);
    block_release(run->block);
    arrays_release(&run->arrays);
    prepared_release(run->prepared);
    if (MOST_SPARE_RUNS > 0 && spare_count < MOST_SPARE_RUNS)
        spare_runs[spare_count++] = run;
    else
        free(run);
}

void runs_release_spares(void)
{
    while (spare_count > 0)
        free(spare_runs[--spare_count]);
}

static struct writer *begin_result(struct run *run)
{
    struct writer *writer = reply_begin(run->task.connection, run->task.id);
    if (!run->is_described)
        run->kind->describe(run, writer);
    run->is_described = true;
    return writer;
}

static void end_result(struct run *run, uint64_t output_ready)
{
    uint64_t bytes = run->output.buffer ? 0 : output_ready - run->output_sent;
    const char *samples = bytes ? run->work.job.output + run->output_sent : NULL;
    reply_end_with(run->task.connection, run->block, samples, bytes);
    run->output_sent = output_ready;
}

static void add_times(struct writer *writer, const struct job_times *times)
{
    writer_begin_map(writer, "timing");
    writer_u64(writer, "queue_ns", times->queue_ns);
    writer_u64(writer, "plan_ns", times->plan_ns);
    writer_u64(writer, "upload_ns", times->upload_ns);
    writer_u64(writer, "compute_ns", times->compute_ns);
    writer_u64(writer, "download_ns", times->download_ns);
    writer_end(writer);
}

void run_finish(struct run *run)
{
    struct connection *connection = run->task.connection;
    const struct job *job = &run->work.job;
    if (job->fault.code) {
        connection->server->tally.failed++;
        reply_error(connection, &run->task.id, &job->fault);
    } else {
        connection->server->tally.completed++;
        connection->jobs_done++;
        monitor_count_job(&connection->server->monitor, job);
        struct writer *writer = begin_result(run);
        if (job->is_timed)
            add_times(writer, &job->times);
        end_result(run, run->prepared->layout.output_bytes);
    }
    task_close(&run->task);
    account_dismiss(connection->account, RESOURCE_JOBS, 1, run->ticket);
    free_run(run);
}

static void on_news(struct work *work, const struct job_news *news)
{
    struct run *run = CONTAINER_OF(work, struct run, work);
    if (news->is_done) {
        run->kind->ended(run);
    } else if (news->output_ready >= run->output_sent + PIECE_BYTES) {
        writer_bool(begin_result(run), "more", true);
        end_result(run, news->output_ready);
    }
}

void run_submit(struct run *run)
{
    run->state = RUN_SUBMITTED;
    engine_submit(&run->task.connection->server->engine, &run->work.job);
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
        code = blocks[i] ? block_await(blocks[i], &run->waiter, &run->work.job.fault) : 0;
    return code;
}

static void start(struct task *task)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    int code = await_blocks(run);
    run->state = code == FAULT_BUSY ? RUN_WAITING : RUN_READY;
    if (code != FAULT_BUSY)
        (code ? run->kind->ended : run->kind->ready)(run);
}

static void abort_run(struct task *task, const struct fault *reason)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    struct server *server = task->connection->server;
    if (run->state == RUN_SUBMITTED) {
        scheduler_cancel(&server->engine.scheduler, &run->work.job, reason);
        return;
    }
    if (run->state == RUN_WAITING)
        block_waiter_leave(&run->waiter);
    run->work.job.fault = *reason;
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
    if ((request->input && range_open(&run->input, request->connection, "input", request->input,
                                      layout->input_bytes, spec->dtype, fault)) ||
        (request->output && range_open(&run->output, request->connection, "output", request->output,
                                       layout->output_bytes, layout->dtype, fault)))
        return fault->code;
    if (!request->input || !request->output)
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
    struct connection *connection = request->connection;
    struct job *job = &run->work.job;
    const struct layout *layout = &run->prepared->layout;
    bool is_piece = job->recipe->chain.is_stream;
    uint64_t input_bytes = request->input ? 0 : layout->input_bytes;
    uint64_t output_bytes = request->output ? 0 : layout->output_bytes;
    uint64_t row_bytes = is_piece ? 0 : job->recipe->open_row_bytes, used = output_bytes;
    uint64_t row_at = append(&used, row_bytes), input_at = append(&used, input_bytes);
    if (task_check_frame(input_bytes, request->frame, fault) ||
        (used > 0 && staging_take(&connection->server->staging, connection->account,
                                  RESOURCE_INLINE_BYTES, used, &run->block, fault)))
        return fault->code;
    job->input = input_bytes ? run->block->memory + input_at : run->input.memory;
    job->output = output_bytes ? run->block->memory : run->output.memory;
    job->open_row = row_bytes ? run->block->memory + row_at : NULL;
    job->reports_progress = output_bytes > PIECE_BYTES && !is_piece;
    return 0;
}

int run_open(struct run *run, struct request *request, struct fault *fault)
{
    struct connection *connection = request->connection;
    struct job *job = &run->work.job;
    const struct layout *layout = &run->prepared->layout;
    job_init(job, &run->prepared->recipe);
    if (check_size(layout, &connection->server->settings, fault) ||
        account_admit(connection->account, RESOURCE_JOBS, 1, &run->ticket, fault)) {
        free_run(run);
        return fault->code;
    }
    if (find_ranges(run, request, fault) || place_samples(run, request, fault) ||
        task_open(&run->task, &running_kind, connection, request->id, fault)) {
        account_dismiss(connection->account, RESOURCE_JOBS, 1, run->ticket);
        free_run(run);
        return fault->code;
    }
    run->work.on_news = on_news;
    job->share = &connection->account->share;
    job->is_timed = request->timing;
    job->priority = request->priority;
    if (request->deadline_us)
        job->deadline = clock_ns() + saturated_product(request->deadline_us, NS_PER_US);
    job->filter = run->arrays.filter ? run->arrays.filter->resident : NULL;
    job->window = run->arrays.window ? run->arrays.window->resident : NULL;
    task_expect(&run->task, job->input, request->input ? 0 : layout->input_bytes);
    request->receiver = &run->task;
    return 0;
}

static void describe(const struct run *run, struct writer *writer)
{
    reply_add_layout(writer, &run->prepared->layout);
}

static const struct run_kind lone_kind = { run_submit, run_finish, describe };

int run_serve(struct request *request, struct fault *fault)
{
    struct run *run = new_run();
    if (!run)
        return fault_no_memory(fault);
    run->kind = &lone_kind;
    run->is_described = !request->spec && request->output;
    run->prepared = plan_of(request, fault);
    if (run->prepared && !arrays_open(&run->arrays, request, &run->prepared->spec, fault))
        return run_open(run, request, fault);
    free_run(run);
    return fault->code;
}
