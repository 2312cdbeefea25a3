#include "daemon/run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/buffer.h"
#include "daemon/plan.h"
#include "daemon/reply.h"
#include "daemon/server.h"
#include "daemon/work.h"
#include "gpu/sizes.h"

/* An inline result goes out in pieces once this much of it is ready. */
#define PIECE_BYTES (256 * KIB)

enum run_state { RUN_RECEIVING, RUN_WAITING, RUN_SUBMITTED };

struct run {
    struct task task;
    enum run_state state;
    TAILQ_ENTRY(run) link; /* while it waits for its staging memory */
    struct range input, output;
    struct block *block; /* its inline output, then its inline input */
    struct layout layout;
    bool owes_layout;
    uint64_t output_sent;
    struct work work;
};

static void free_run(struct run *run, struct account *account)
{
    range_release(&run->input);
    range_release(&run->output);
    block_release(run->block);
    account_refund(account, RESOURCE_JOBS, 1);
    free(run);
}

static struct writer *begin_result(struct run *run)
{
    struct writer *writer = reply_begin(run->task.connection, run->task.id);
    if (run->owes_layout)
        reply_add_layout(writer, &run->layout);
    run->owes_layout = false;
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

/* `fault` is NULL on success. */
static void finish(struct run *run, const struct fault *fault)
{
    struct connection *connection = run->task.connection;
    if (fault) {
        connection->server->tally.failed++;
        reply_error(connection, &run->task.id, fault);
    } else {
        connection->server->tally.completed++;
        connection->jobs_done++;
        monitor_count_job(&connection->server->monitor, &run->work.job);
        struct writer *writer = begin_result(run);
        if (run->work.job.is_timed)
            add_times(writer, &run->work.job.times);
        end_result(run, run->layout.output_bytes);
    }
    task_close(&run->task);
    free_run(run, connection->account);
}

static void on_news(struct work *work, const struct job_news *news)
{
    struct run *run = CONTAINER_OF(work, struct run, work);
    if (news->is_done) {
        finish(run, work->job.fault.code ? &work->job.fault : NULL);
    } else if (news->output_ready >= run->output_sent + PIECE_BYTES) {
        writer_bool(begin_result(run), "more", true);
        end_result(run, news->output_ready);
    }
}

static void start(struct task *task)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    struct server *server = task->connection->server;
    struct fault fault;
    int code = block_check(run->block, &fault);
    if (code == FAULT_BUSY) {
        run->state = RUN_WAITING;
        TAILQ_INSERT_TAIL(&server->waiting_runs, run, link);
    } else if (code) {
        finish(run, &fault);
    } else {
        run->state = RUN_SUBMITTED;
        engine_submit(&server->engine, &run->work.job);
    }
}

void runs_resume(struct server *server)
{
    struct run_list waiting = TAILQ_HEAD_INITIALIZER(waiting);
    TAILQ_CONCAT(&waiting, &server->waiting_runs, link);
    for (struct run *run = TAILQ_FIRST(&waiting), *next; run; run = next) {
        next = TAILQ_NEXT(run, link);
        start(&run->task);
    }
}

static void abort_run(struct task *task, const struct fault *reason)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    struct server *server = task->connection->server;
    if (run->state == RUN_WAITING)
        TAILQ_REMOVE(&server->waiting_runs, run, link);
    if (run->state == RUN_SUBMITTED)
        scheduler_cancel(&server->engine.scheduler, &run->work.job, reason);
    else
        finish(run, reason);
}

static const struct task_kind run_kind = { start, abort_run };

static int find_ranges(struct run *run, const struct request *request, const struct spec *spec,
                       struct fault *fault)
{
    const struct layout *layout = &run->layout;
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

static int place_samples(struct run *run, const struct request *request, struct fault *fault)
{
    struct connection *connection = request->connection;
    struct job *job = &run->work.job;
    uint64_t input_bytes = request->input ? 0 : run->layout.input_bytes;
    uint64_t output_bytes = request->output ? 0 : run->layout.output_bytes;
    uint64_t input_offset = input_bytes ? round_up(output_bytes, STAGING_ALIGNMENT) : output_bytes;
    if (task_check_frame(input_bytes, request->frame, fault) ||
        (input_offset + input_bytes > 0 &&
         staging_take(&connection->server->staging, connection->account, RESOURCE_INLINE_BYTES,
                      input_offset + input_bytes, &run->block, fault)))
        return fault->code;
    job->input = input_bytes ? run->block->memory + input_offset : run->input.memory;
    job->output = output_bytes ? run->block->memory : run->output.memory;
    job->reports_progress = output_bytes > PIECE_BYTES;
    return 0;
}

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

int run_serve(struct request *request, struct fault *fault)
{
    struct connection *connection = request->connection;
    struct recipe own;
    const struct recipe *recipe = recipe_of(request, &own, fault);
    if (!recipe || check_size(&recipe->layout, &connection->server->settings, fault) ||
        account_charge(connection->account, RESOURCE_JOBS, 1, fault))
        return fault->code;
    struct run *run = calloc(1, sizeof *run);
    if (!run) {
        account_refund(connection->account, RESOURCE_JOBS, 1);
        return fault_no_memory(fault);
    }
    struct job *job = &run->work.job;
    run->layout = recipe->layout;
    if (engine_prepare(&connection->server->engine, &recipe->chain, job, fault) ||
        find_ranges(run, request, &recipe->spec, fault) || place_samples(run, request, fault) ||
        task_open(&run->task, &run_kind, connection, request->id, fault)) {
        free_run(run, connection->account);
        return fault->code;
    }
    run->owes_layout = request->spec || !request->output;
    run->work.on_news = on_news;
    job->share = &connection->account->share;
    job->is_timed = request->timing;
    task_expect(&run->task, job->input, request->input ? 0 : run->layout.input_bytes);
    request->receiver = &run->task;
    return 0;
}
