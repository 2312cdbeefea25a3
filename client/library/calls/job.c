#include "client/library/calls/job.h"

#include <inttypes.h>

#include "client/library/calls/buffer.h"
#include "client/library/calls/client.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "protocol/spec_codec.h"

/* More would keep the device waiting, and save little. */
#define MAX_JOBS_HELD 16
/* Nobody collects jobs that have no outcome, so only this bounds those that wait here. */
#define MAX_JOBS_UNSENT 256
#define MAX_DEADLINE_US (UINT64_C(1) << 50)

static void write_place(struct writer *writer, const char *key, const struct place *place)
{
    if (!place->buffer)
        return;
    writer_begin_map(writer, key);
    writer_u64(writer, "buffer", place->buffer);
    if (place->offset)
        writer_u64(writer, "offset", place->offset);
    if (place->wrap)
        writer_u64(writer, "wrap", place->wrap);
    writer_end(writer);
}

void job_write(const struct request *request, struct writer *writer)
{
    const struct job *job = (const struct job *)request;
    write_place(writer, "input", &request->input_place);
    write_place(writer, "output", &request->output_place);
    if (job->timed)
        writer_bool(writer, "timing", true);
    if (job->priority)
        writer_text(writer, "priority", job->priority == FFTD_PRIORITY_HIGH ? "high" : "low");
}

static uint64_t microseconds_left(const struct job *job)
{
    return larger(excess(job->deadline, clock_ns()) / NS_PER_US, 1);
}

/* Whether the result may start to come while the inline input is still being sent. */
static bool is_duplex(const struct request *request)
{
    return (request->connection->features & FEATURE_DUPLEX) && !request->stage.buffer &&
           request->input_bytes > 0 && !request->is_in_place;
}

/* A job that has its spec too can do without a plan that was lost. */
static bool names_plan(const struct job *job)
{
    const struct handle *plan = job->request.held[HELD_SUBJECT];
    return !job->spec || (plan && handle_is_present(plan, job->request.connection));
}

void job_write_run_or_copy(const struct request *request, struct writer *writer)
{
    const struct job *job = (const struct job *)request;
    if (job->deadline)
        writer_u64(writer, "deadline_us", microseconds_left(job));
    if (is_duplex(request))
        writer_bool(writer, "duplex", true);
    job_write(request, writer);
}

void job_write_run(const struct request *request, struct writer *writer)
{
    const struct job *job = (const struct job *)request;
    if (names_plan(job))
        writer_u64(writer, "plan", request->held[HELD_SUBJECT]->number);
    else
        spec_encode(job->spec, writer);
    if (job->rows)
        writer_u64(writer, "rows", job->rows);
    arrays_write(request, writer);
    job_write_run_or_copy(request, writer);
}

/* A plain run leaves the entry's second cache line alone. */
static bool write_run_entry(const struct request *request, struct ring_entry *entry)
{
    const struct job *job = (const struct job *)request;
    if (!names_plan(job))
        return false;
    entry->op = RING_RUN;
    entry->flags = job->rows ? RING_HAS_ROWS : 0;
    entry->priority = (uint32_t)job->priority;
    entry->subject = request->held[HELD_SUBJECT]->number;
    entry->deadline_us = job->deadline ? microseconds_left(job) : 0;
    if (job->rows)
        entry->rows = job->rows;
    arrays_write_entry(request, entry);
    return true;
}

void job_read(struct request *request, const struct frame *frame)
{
    struct job *job = (struct job *)request;
    if (!job->timed || frame->more)
        return;
    const msgpack_object *timing = frame_find(&frame->map, "timing");
    job->outcome.queue_ns = frame_find_u64(timing, "queue_ns");
    job->outcome.plan_ns = frame_find_u64(timing, "plan_ns");
    job->outcome.upload_ns = frame_find_u64(timing, "upload_ns");
    job->outcome.compute_ns = frame_find_u64(timing, "compute_ns");
    job->outcome.download_ns = frame_find_u64(timing, "download_ns");
}

static const struct request_kind job_kind = {
    .op = "run",
    .size = sizeof(struct job),
    .is_job = true,
    .write = job_write_run,
    .write_entry = write_run_entry,
    .read = job_read,
};

static int locate(const fftd_client *client, const char *field, const void *start, uint64_t bytes,
                  struct buffer_place *place)
{
    if (buffer_locate(client, field, start, bytes, place))
        return FAULT_INVALID;
    return start || bytes == 0 ? 0 : error_null(field);
}

struct job *job_create_of_kind(struct connection *connection, const struct request_kind *kind,
                               const struct layout *layout, const void *input, void *output)
{
    const fftd_client *client = client_of(member_of(connection)->pool);
    struct buffer_place from, to;
    if (locate(client, "input", input, layout->input_bytes, &from) ||
        locate(client, "output", output, layout->output_bytes, &to) ||
        connection_check(connection, error_latest()))
        return NULL;
    struct request *request = request_create(connection, kind);
    if (!request)
        return NULL;
    bool shares = !client->pool.address.is_tcp;
    if (from.buffer)
        dispatch_hold(request, shares ? HELD_INPUT : HELD_INLINE_INPUT, from.buffer);
    if (to.buffer)
        dispatch_hold(request, shares ? HELD_OUTPUT : HELD_INLINE_OUTPUT, to.buffer);
    if (!request->held[HELD_INPUT] && layout->input_bytes > 0) {
        request->input = input;
        request->input_bytes = layout->input_bytes;
    }
    if (!request->held[HELD_OUTPUT]) {
        request->output = output;
        request->output_bytes = layout->output_bytes;
    }
    request->is_in_place = input == output && layout->input_bytes > 0;
    request->input_place =
        (struct place){ .buffer = from.buffer && shares ? from.buffer->number : 0,
                        .offset = from.offset };
    request->output_place = (struct place){ .buffer = to.buffer && shares ? to.buffer->number : 0,
                                            .offset = to.offset };
    struct job *job = (struct job *)request;
    job->outcome.id = request->id;
    job->outcome.output_bytes = layout->output_bytes;
    return job;
}

struct job *job_create(fftd_client *client, const struct spec *spec, const struct layout *layout,
                       struct arrays arrays, const void *input, void *output)
{
    if (arrays_check(arrays, client) ||
        spec_check_overlap(spec, layout, (uintptr_t)input, (uintptr_t)output, error_latest()))
        return NULL;
    struct job *job =
        job_create_of_kind(pool_pick(&client->pool), &job_kind, layout, input, output);
    if (job)
        arrays_hold(arrays, &job->request);
    return job;
}

struct job *job_find(const fftd_client *client, uint64_t id)
{
    struct request *request = request_find(&client->pool.requests, id);
    if (request && request->kind->is_job && ((struct job *)request)->submitted)
        return (struct job *)request;
    fault_set(error_latest(), FAULT_INVALID,
              "id: there is no job %" PRIu64 ", or its outcome was taken", id);
    return NULL;
}

/* The input of a wrapped job follows its request. */
static bool is_sent(const void *argument)
{
    const struct request *request = argument;
    return request->state > REQUEST_SENT ||
           (request->state == REQUEST_SENT &&
            (request->answered || request->input_sent == request->input_bytes));
}

int job_check_order(uint64_t flags, uint64_t known, uint64_t priority)
{
    if (priority > FFTD_PRIORITY_LOW)
        return fault_set(error_latest(), FAULT_INVALID, "priority: %" PRIu64 " is unknown",
                         priority);
    return client_check_flags(flags, known);
}

int job_read_order(struct fftd_job *order, const struct fftd_job *theirs)
{
    if (sized_read(order, sizeof *order, theirs, "job") ||
        job_check_order(order->flags, FFTD_TIMED | FFTD_NO_WAIT | FFTD_MORE | FFTD_NO_OUTCOME,
                        order->priority))
        return FAULT_INVALID;
    /* Only an outcome tells the caller when its memory is its own again. */
    if ((order->flags & FFTD_NO_OUTCOME) && !(order->device_input && order->device_output))
        return fault_set(
            error_latest(), FAULT_INVALID,
            "flags: FFTD_NO_OUTCOME needs both the input and the output on the device");
    return 0;
}

static void set_order(struct job *job, const struct fftd_job *order)
{
    job->rows = order->rows;
    job->priority = order->priority;
    job->request.is_urgent = order->priority == FFTD_PRIORITY_HIGH && !job->request.is_sequenced;
    if (order->deadline_us)
        job->deadline = clock_ns() + smaller(order->deadline_us, MAX_DEADLINE_US) * NS_PER_US;
}

static bool must_wait(const struct job *job, uint64_t flags)
{
    const struct connection *connection = job->request.connection;
    return !(flags & (FFTD_NO_WAIT | FFTD_MORE)) ||
           (job->has_no_outcome &&
            connection->queues.jobs > connection->pacer.jobs + MAX_JOBS_UNSENT);
}

void job_submit(fftd_client *client, struct job *job, uint64_t flags, void *context, uint64_t *id)
{
    job->timed = flags & FFTD_TIMED;
    job->outcome.context = context;
    job->submitted = true;
    job->has_no_outcome = flags & FFTD_NO_OUTCOME;
    client->outcomes_due += !job->has_no_outcome;
    if (id)
        *id = job->request.id;
    job->request.may_share_write = flags & FFTD_MORE;
    job->request.may_use_ring = !job->timed && !job->request.is_sequenced;
    if (job->needs_no_daemon) {
        request_enter(&job->request, REQUEST_QUEUED);
        dispatch_end(&job->request);
    } else {
        dispatch_queue(&job->request);
    }
    if (must_wait(job, flags))
        loop_wait(&client->pool, is_sent, &job->request, CLOCK_NEVER);
    dispatch_set_owner(&job->request, job->has_no_outcome ? OWNER_NOBODY : OWNER_ANY_WAIT);
}

int job_submit_and_leave(fftd_client *client, struct job *job, const struct fftd_job *order,
                         uint64_t *id)
{
    if (job) {
        set_order(job, order);
        job_submit(client, job, order->flags, order->context, id);
    }
    if (job && (order->flags & FFTD_MORE) && ++client->pool.jobs_held < MAX_JOBS_HELD)
        client_leave_holding(client);
    else
        client_leave(client);
    return job ? 0 : error_latest()->code;
}
