#include "client/library/calls/device_job.h"

#include <string.h>

#include "client/library/error.h"

/* More than the keys that are not drafted can take. */
#define OTHER_KEYS_BYTES 512

struct device_job {
    struct job job;
    uint64_t sequence;
    struct encoded_keys keys;
    struct handle *handles[]; /* and then the bytes of the keys */
};

void draft_begin(struct draft *draft, fftd_client *client, struct handle **handles)
{
    *draft = (struct draft){ .client = client, .handles = handles };
    writer_begin_frame(&draft->writer, NULL);
}

void draft_release(struct draft *draft)
{
    writer_release(&draft->writer);
}

static int draft_handle(struct draft *draft, const char *field, const fftd_client *owner,
                        struct handle *handle)
{
    draft->handles[draft->count++] = handle;
    return client_check_owner(draft->client, owner, field);
}

int draft_view(struct draft *draft, const char *key, const char *field,
               const fftd_device_array *array)
{
    if (!array)
        return 0;
    device_array_write(array, key, &draft->writer);
    return draft_handle(draft, field, array->memory->client, &array->memory->handle);
}

int draft_array(struct draft *draft, const char *key, const char *field, fftd_array *array)
{
    if (!array)
        return 0;
    writer_u64(&draft->writer, key, array->handle.number);
    return draft_handle(draft, field, array->client, &array->handle);
}

/* `key` is "device_" and then the name of the member that it replaces. */
static int draft_side(struct draft *draft, const char *key, const fftd_device_array *array,
                      const void *on_host)
{
    if (array && on_host)
        return fault_set(error_latest(), FAULT_INVALID, "%s: %s is set too", key,
                         key + strlen("device_"));
    return draft_view(draft, key, key, array);
}

int draft_job(struct draft *draft, const struct fftd_job *order)
{
    if (draft_side(draft, "device_input", order->device_input, order->input) ||
        draft_side(draft, "device_output", order->device_output, order->output) ||
        draft_side(draft, "device_filter", order->device_filter, order->filter))
        return FAULT_INVALID;
    return 0;
}

static void write_drafted(const struct request *request, struct writer *writer)
{
    const struct device_job *job = (const struct device_job *)request;
    writer_u64(writer, "sequence", job->sequence);
    writer_add_keys(writer, &job->keys);
}

static void write_run(const struct request *request, struct writer *writer)
{
    job_write_run(request, writer);
    write_drafted(request, writer);
}

static void write_copy_or_steps(const struct request *request, struct writer *writer)
{
    job_write_run_or_copy(request, writer);
    write_drafted(request, writer);
}

/* A job that was bound to fail was sent all the same, and the daemon's refusal says less. */
static void name_own_cause(struct request *request)
{
    if (request->fault.code != FAULT_INVALID)
        return;
    if (request->is_unreadable)
        fault_set(&request->fault, FAULT_INVALID, "cannot send the input: its address is bad");
    else
        dispatch_check_held(request, &request->fault);
}

#define KIND(name, writer)                                                                         \
    {                                                                                              \
        .op = (name), .size = sizeof(struct device_job), .is_job = true, .write = (writer),        \
        .read = job_read                                                                           \
    }
static const struct request_kind kinds[] = {
    [DEVICE_RUN] = KIND("run", write_run),
    [DEVICE_COPY] = KIND("copy", write_copy_or_steps),
    [DEVICE_STEPS] = KIND("steps", write_copy_or_steps),
};

/* Nothing may keep a job from the daemon once it has its number, so the room for its frame is set
 * aside now. */
static int check_sendable(const struct draft *draft, struct connection *connection)
{
    size_t most = draft->writer.size + OTHER_KEYS_BYTES;
    for (unsigned i = 0; i < draft->count; i++)
        if (draft->handles[i]->kind->is_on_device && error_report(&draft->handles[i]->fault))
            return error_latest()->code;
    if (most > FRAME_MAX_MAP_BYTES)
        return fault_set(error_latest(), FAULT_TOO_LARGE,
                         "steps: take %zu bytes to send, and a job has %d; submit fewer at a time",
                         most, FRAME_MAX_MAP_BYTES);
    if (draft->writer.failed || !writer_reserve(&connection->sender.map, most))
        return fault_no_memory(error_latest());
    return 0;
}

static void keep_draft(struct device_job *job, const struct draft *draft)
{
    for (unsigned i = 0; i < draft->count; i++) {
        job->handles[i] = draft->handles[i];
        job->handles[i]->references++;
    }
    job->job.request.also_held = job->handles;
    job->job.request.also_held_count = draft->count;
    job->keys = writer_keys(&draft->writer);
    job->keys.bytes = memcpy(job->handles + draft->count, job->keys.bytes, job->keys.size);
}

struct job *device_job_create(enum device_op op, const struct draft *draft,
                              const struct fftd_job *order, struct layout layout)
{
    struct connection *connection = pool_first_open(&draft->client->pool);
    if (check_sendable(draft, connection))
        return NULL;
    struct request_kind with_room = kinds[op];
    with_room.size += draft->count * sizeof(struct handle *) + draft->writer.size;
    uint64_t result_bytes = layout.output_bytes;
    if (order->device_input)
        layout.input_bytes = 0;
    if (order->device_output)
        layout.output_bytes = 0;
    struct job *job =
        job_create_of_kind(connection, &with_room, &layout, order->input, order->output);
    if (!job)
        return NULL;
    struct request *request = &job->request;
    request->kind = &kinds[op];
    request->is_sequenced = true;
    request->on_finish = name_own_cause;
    /* In these roles they keep their sides from being staged. */
    if (order->device_input)
        dispatch_hold(request, HELD_INPUT, &order->device_input->memory->handle);
    if (order->device_output)
        dispatch_hold(request, HELD_OUTPUT, &order->device_output->memory->handle);
    job->outcome.output_bytes = result_bytes;
    keep_draft((struct device_job *)job, draft);
    /* Only empty steps can get here without such a daemon, and then no earlier job is left. */
    job->needs_no_daemon = !(connection->features & FEATURE_DEVICE_ARRAYS);
    if (!job->needs_no_daemon)
        ((struct device_job *)job)->sequence = connection->sequence++;
    return job;
}
