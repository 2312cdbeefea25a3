#include "client/library/calls/job.h"

#include <inttypes.h>

#include "client/library/calls/buffer.h"
#include "client/library/calls/client.h"
#include "client/library/calls/plan.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "protocol/spec_codec.h"

/* More would keep the device waiting, and save little. */
#define MAX_JOBS_HELD 16
#define MAX_DEADLINE_US (UINT64_C(1) << 50)

static void write_place(struct writer *writer, const char *key, const struct handle *buffer,
                        uint64_t offset)
{
    if (!buffer)
        return;
    writer_begin_map(writer, key);
    writer_u64(writer, "buffer", buffer->number);
    if (offset)
        writer_u64(writer, "offset", offset);
    writer_end(writer);
}

void job_write(const struct request *request, struct writer *writer)
{
    const struct job *job = (const struct job *)request;
    write_place(writer, "input", request->held[HELD_INPUT], job->input_offset);
    write_place(writer, "output", request->held[HELD_OUTPUT], job->output_offset);
    if (job->timed)
        writer_bool(writer, "timing", true);
    if (job->priority)
        writer_text(writer, "priority", job->priority == FFTD_PRIORITY_HIGH ? "high" : "low");
}

static void write_run(const struct request *request, struct writer *writer)
{
    const struct job *job = (const struct job *)request;
    if (request->held[HELD_SUBJECT])
        writer_u64(writer, "plan", request->held[HELD_SUBJECT]->number);
    else
        spec_encode(job->spec, writer);
    if (job->rows)
        writer_u64(writer, "rows", job->rows);
    if (job->deadline)
        writer_u64(writer, "deadline_us", larger(excess(job->deadline, clock_ns()) / NS_PER_US, 1));
    arrays_write(request, writer);
    job_write(request, writer);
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
    .write = write_run,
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
    struct job *job = (struct job *)request;
    job->input_offset = from.offset;
    job->output_offset = to.offset;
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

static bool is_sent(const void *request)
{
    return ((const struct request *)request)->state >= REQUEST_SENT;
}

int job_check_order(uint64_t flags, uint64_t known, uint64_t priority)
{
    if (priority > FFTD_PRIORITY_LOW)
        return fault_set(error_latest(), FAULT_INVALID, "priority: %" PRIu64 " is unknown",
                         priority);
    if (flags & ~known)
        return fault_set(error_latest(), FAULT_INVALID, "flags: %#" PRIx64 " is unknown",
                         flags & ~known);
    return 0;
}

void job_submit(fftd_client *client, struct job *job, uint64_t flags, void *context, uint64_t *id)
{
    job->timed = flags & FFTD_TIMED;
    job->outcome.context = context;
    job->submitted = true;
    client->outcomes_due++;
    if (id)
        *id = job->request.id;
    job->request.may_share_write = flags & FFTD_MORE;
    dispatch_queue(&job->request);
    if (!(flags & (FFTD_NO_WAIT | FFTD_MORE)))
        loop_wait(&client->pool, is_sent, &job->request, CLOCK_NEVER);
    dispatch_set_owner(&job->request, OWNER_ANY_WAIT);
}

static int submit(fftd_plan *plan, const struct spec *spec, const struct layout *layout,
                  const struct fftd_job *order, uint64_t *id)
{
    fftd_client *client = plan->client;
    struct arrays arrays = plan->arrays;
    if (order->filter)
        arrays.filter = (fftd_array *)order->filter;
    if (client_enter(client))
        return error_latest()->code;
    struct job *job = job_create(client, spec, layout, arrays, order->input, order->output);
    if (job) {
        dispatch_hold(&job->request, HELD_SUBJECT, &plan->handle);
        job->rows = order->rows;
        job->priority = order->priority;
        if (order->deadline_us)
            job->deadline = clock_ns() + smaller(order->deadline_us, MAX_DEADLINE_US) * NS_PER_US;
        job_submit(client, job, order->flags, order->context, id);
    }
    if (job && (order->flags & FFTD_MORE) && ++client->pool.jobs_held < MAX_JOBS_HELD)
        client_leave_holding(client);
    else
        client_leave(client);
    return job ? 0 : error_latest()->code;
}

int fftd_submit(fftd_plan *plan, const struct fftd_job *job, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!plan)
        return error_null("plan");
    struct fftd_job order;
    if (sized_read(&order, sizeof order, job, "job") ||
        job_check_order(order.flags, FFTD_TIMED | FFTD_NO_WAIT | FFTD_MORE, order.priority))
        return FAULT_INVALID;
    if (!order.rows)
        return submit(plan, &plan->spec, &plan->layout, &order, id);
    struct spec spec = plan->spec;
    struct layout layout;
    int code = spec_set_rows(&spec, order.rows, &layout, error_latest());
    return code ? code : submit(plan, &spec, &layout, &order, id);
}
