#include "daemon/wire/reply.h"

struct writer *reply_begin(struct connection *connection, uint64_t id)
{
    writer_begin_frame(&connection->outbox.frames, &id);
    return &connection->outbox.frames;
}

void reply_end(struct connection *connection)
{
    struct writer *frames = &connection->outbox.frames;
    if (!writer_end_frame(frames))
        connection_drop(connection, "out of memory");
    if (connection->session.is_ending)
        frames->size = frames->frame_start;
    connection_touch(connection);
}

static void add_numbers(struct writer *writer, const struct reply *reply)
{
    if (reply->parts & REPLY_SIZE)
        writer_u64(writer, "size", reply->size);
    if (reply->parts & REPLY_FOUND)
        writer_bool(writer, "found", reply->found);
    if (reply->parts & REPLY_SLIDE) {
        writer_u64(writer, "hop", reply->hop);
        writer_u64(writer, "span", reply->span);
    }
    if (reply->parts & REPLY_COUNT)
        writer_u64(writer, "count", reply->count);
    if (reply->parts & REPLY_FIRST)
        writer_u64(writer, "first", reply->first);
    if (reply->parts & REPLY_FRAMES)
        writer_u64(writer, "frames", reply->frames);
    if (reply->parts & REPLY_PROGRESS) {
        writer_u64(writer, "consumed", reply->consumed);
        writer_u64(writer, "ready", reply->ready);
    }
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

void reply_send(struct session *session, const struct reply *reply)
{
    struct connection *connection = connection_of(session);
    struct writer *writer = reply_begin(connection, reply->id);
    /* Until it has heard this, the client of a wrapped job has nothing to send. */
    if (reply->parts & REPLY_PROGRESS)
        connection->read_at = running_clock_ms(connection->wire->clock);
    add_numbers(writer, reply);
    if (reply->layout) {
        writer_text(writer, "dtype", dtype_names[reply->layout->dtype]);
        writer_u64s(writer, "shape", reply->layout->shape, reply->layout->rank);
    }
    if (reply->times)
        add_times(writer, reply->times);
    if (reply->more)
        writer_bool(writer, "more", true);
    if (reply->bytes > 0)
        writer_u64(writer, "bytes", reply->bytes);
    reply_end(connection);
    if (reply->bytes > 0 && !session->is_ending &&
        !outbox_attach(&connection->outbox, reply->block, reply->samples, reply->bytes))
        connection_drop(connection, "out of memory");
}

void reply_refuse(struct session *session, const uint64_t *id, const struct fault *fault)
{
    struct connection *connection = connection_of(session);
    writer_begin_frame(&connection->outbox.frames, id);
    writer_error(&connection->outbox.frames, fault);
    reply_end(connection);
}
