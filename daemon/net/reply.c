#include "daemon/net/reply.h"

#include "daemon/log.h"
#include "daemon/server.h"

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
    if (connection->is_ending)
        frames->size = frames->frame_start;
    connection_touch(connection);
}

void reply_end_with(struct connection *connection, struct block *block, const char *samples,
                    uint64_t bytes)
{
    if (bytes > 0)
        writer_u64(&connection->outbox.frames, "bytes", bytes);
    reply_end(connection);
    if (bytes > 0 && !connection->is_ending &&
        !outbox_attach(&connection->outbox, block, samples, bytes))
        connection_drop(connection, "out of memory");
}

void reply_error(struct connection *connection, const uint64_t *id, const struct fault *fault)
{
    if (connection->is_ending)
        return;
    bool is_own_trouble = fault->code == FAULT_FAILED || fault->code == FAULT_NO_MEMORY;
    log_limited(is_own_trouble ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "%s: %s: %s",
                peer_describe(&connection->peer).text, fault_name(fault->code), fault->message);
    connection->server->tally.errors[fault->code]++;
    writer_begin_frame(&connection->outbox.frames, id);
    writer_error(&connection->outbox.frames, fault);
    reply_end(connection);
}

void reply_add_layout(struct writer *writer, const struct layout *layout)
{
    writer_text(writer, "dtype", dtype_names[layout->dtype]);
    writer_u64s(writer, "shape", layout->shape, layout->rank);
}
