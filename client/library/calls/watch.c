#include "client/library/calls/watch.h"

#include <string.h>

#include "client/library/calls/client.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"

/* It holds no reference to its stream, which could then never be freed. */
struct watch {
    struct request request; /* its target is the stream's handle */
    fftd_stream *stream;    /* NULL once that is gone */
    struct fftd_outcome outcome;
};

static void write_watch(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "stream", request->target);
}

static void read_watch(struct request *request, const struct frame *frame)
{
    struct fftd_outcome *outcome = &((struct watch *)request)->outcome;
    if (request->reply_begun)
        return;
    outcome->first = frame_find_u64(&frame->map, "first");
    outcome->count = frame_find_u64(&frame->map, "count");
    outcome->frames = frame_find_u64(&frame->map, "frames");
}

static const struct request_kind watch_kind = {
    .op = "watch",
    .size = sizeof(struct watch),
    .is_long_poll = true,
    .write = write_watch,
    .read = read_watch,
};

static struct request *find(const fftd_stream *stream, uint64_t id)
{
    return request_find(&stream->client->pool.requests, id);
}

static void drop_rest(fftd_stream *stream)
{
    struct request *rest = find(stream, stream->rest_id);
    if (rest)
        dispatch_destroy(rest);
}

/* The caller will read as many rows as the reply counts. */
static bool has_its_rows(const struct watch *watch)
{
    uint64_t bytes;
    struct fault unused;
    return !cursor_result_bytes(&watch->stream->blank, watch->outcome.count, &bytes, &unused) &&
           bytes == watch->request.output_received;
}

static void on_finish(struct request *request)
{
    struct watch *watch = (struct watch *)request;
    fftd_stream *stream = watch->stream;
    if (!stream || request->fault.code || !has_its_rows(watch))
        return;
    stream->frontier.pending = stream->frontier.after_flush;
    if (watch->outcome.count == 0)
        return;
    watch->outcome.output_bytes = request->output_received;
    drop_rest(stream);
    stream->rest_id = request->id;
    stream->watch_id = 0;
    request->owner = OWNER_CALL; /* that of fftd_stream_rest() */
}

void watch_open(fftd_stream *stream)
{
    uint64_t bytes;
    struct fault unused;
    /* One that the last daemon had no room for is still queued. */
    if (find(stream, stream->watch_id) || cursor_most_bytes(&stream->blank, 0, &bytes, &unused))
        return;
    struct request *request = request_create_with_output(stream->handle.home, &watch_kind, bytes);
    if (!request)
        return;
    ((struct watch *)request)->stream = stream;
    request->target = stream->handle.number;
    request->owner = OWNER_NOBODY;
    request->on_finish = on_finish;
    stream->watch_id = request->id;
    dispatch_queue(request);
}

void watch_abandon(fftd_stream *stream)
{
    struct watch *watch = (struct watch *)find(stream, stream->watch_id);
    if (watch)
        watch->stream = NULL;
    drop_rest(stream);
}

static bool has_rest(const void *argument)
{
    const fftd_stream *stream = argument;
    return find(stream, stream->rest_id) != NULL;
}

int fftd_stream_rest(fftd_stream *stream, void *output, struct fftd_outcome *outcome)
{
    static const struct fftd_outcome none;
    if (sized_check(outcome, "outcome"))
        return FAULT_INVALID;
    sized_write(outcome, &none, sizeof none);
    if (!stream || !output)
        return error_null(stream ? "output" : "stream");
    fftd_client *client = stream->client;
    int code = client_enter(client);
    if (code)
        return code;
    if (loop_wait(&client->pool, has_rest, stream, clock_ns())) {
        const struct watch *rest = (struct watch *)find(stream, stream->rest_id);
        memcpy(output, rest->request.output, rest->outcome.output_bytes);
        sized_write(outcome, &rest->outcome, sizeof rest->outcome);
        drop_rest(stream);
    }
    client_leave(client);
    return 0;
}
