#include "daemon/ops/stream.h"

#include <inttypes.h>

#include "daemon/net/reply.h"
#include "daemon/ops/planning.h"
#include "daemon/ops/push.h"
#include "daemon/server.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"
#include "protocol/spec_codec.h"

/* Each piece that completes a step uploads them again. */
#define MOST_CARRY_BYTES (64 * MIB)

static struct stream *stream_at(struct handle *handle)
{
    return CONTAINER_OF(handle, struct stream, handle);
}

void stream_release(struct stream *stream)
{
    if (--stream->references > 0)
        return;
    credit_drop(stream->connection, &stream->chore);
    block_release(stream->carry);
    block_release(stream->open_row);
    arrays_release(&stream->arrays);
    prepared_release(stream->prepared);
    account_refund(stream->account, RESOURCE_PLANS, 1);
    free(stream);
}

static struct stream *end_watch(struct task *watch)
{
    struct stream *stream = CONTAINER_OF(watch, struct stream, watch);
    task_close(watch);
    stream->is_watched = false;
    return stream;
}

static void abort_watch(struct task *watch, const struct fault *reason)
{
    /* A watch lacks no bytes, so a client that just leaves has done nothing invalid. */
    static const struct fault left = { FAULT_CANCELLED, "the client stopped sending" };
    reply_error(watch->connection, &watch->id, reason->code == FAULT_INVALID ? &left : reason);
    end_watch(watch);
}

/* The watch becomes a last piece, with no samples. */
static void flush_for_watch(struct task *watch)
{
    struct stream *stream = end_watch(watch);
    struct request request = { .connection = watch->connection,
                               .frame = &(const struct frame){ .bytes = 0 },
                               .id = watch->id,
                               .stream = stream->handle.number,
                               .sequence = stream->next_number,
                               .flush = true };
    struct fault fault;
    if (push_serve(&request, &fault))
        reply_error(request.connection, &request.id, &fault);
    else
        task_received(request.receiver);
}

static const struct task_kind watch_kind = { .abort = abort_watch, .drain = flush_for_watch };

static void release_handle(struct handle *handle)
{
    static const struct fault freed = { FAULT_CANCELLED, "the stream was freed" };
    struct stream *stream = stream_at(handle);
    if (stream->is_watched)
        abort_watch(&stream->watch, &freed);
    stream_release(stream);
}

static const struct handle_kind stream_kind = { "stream", release_handle };

struct stream *stream_find(const struct request *request, struct fault *fault)
{
    struct handle *handle =
        handle_find(request->connection, &stream_kind, "stream", request->stream, fault);
    return handle ? stream_at(handle) : NULL;
}

int stream_serve_watch(struct request *request, struct fault *fault)
{
    struct stream *stream = stream_find(request, fault);
    if (!stream)
        return fault->code;
    if (stream->is_watched)
        return fault_set(fault, FAULT_INVALID, "stream: it is watched already");
    stream->is_watched =
        !task_open(&stream->watch, &watch_kind, request->connection, request->id, fault);
    return stream->is_watched ? 0 : fault->code;
}

static uint64_t step_bytes(const struct stream *stream)
{
    const struct cursor *cursor = &stream->cursor;
    return cursor->slide.span > 1
               ? saturated_product(cursor->planes * cursor->sample_bytes, cursor->slide.span)
               : 0;
}

static int set_up(struct stream *stream, const struct request *request, struct fault *fault)
{
    struct server *server = request->connection->server;
    struct spec spec;
    if (spec_read_map(request->spec, &spec, fault) ||
        cursor_open(&stream->cursor, &spec, request->first, fault) ||
        arrays_open(&stream->arrays, request, &spec, fault))
        return fault->code;
    if (step_bytes(stream) > MOST_CARRY_BYTES)
        return fault_set(fault, FAULT_TOO_LARGE,
                         "spec: a frame or block of all channels has %" PRIu64
                         " bytes, and a stream carries at most %" PRIu64,
                         step_bytes(stream), MOST_CARRY_BYTES);
    stream->prepared = prepared_create(&server->engine, &spec, &stream->cursor.layout, fault);
    if (!stream->prepared)
        return fault->code;
    struct recipe *recipe = &stream->prepared->recipe;
    recipe->chain.is_stream = true;
    uint64_t row_bytes = cut_open_row_bytes(&recipe->chain, &recipe->cut);
    return row_bytes ? staging_take(&server->staging, stream->account, RESOURCE_PINNED_BYTES,
                                    row_bytes, &stream->open_row, fault)
                     : 0;
}

static void describe(struct handle *handle, struct writer *writer)
{
    const struct slide *slide = &stream_at(handle)->cursor.slide;
    writer_u64(writer, "hop", slide->hop);
    writer_u64(writer, "span", slide->span);
}

int stream_serve(struct request *request, struct fault *fault)
{
    struct account *account = request->connection->account;
    struct stream *stream = calloc(1, sizeof *stream);
    if (stream ? account_charge(account, RESOURCE_PLANS, 1, fault) : fault_no_memory(fault)) {
        free(stream);
        return fault->code;
    }
    stream->references = 1;
    stream->account = account;
    stream->connection = request->connection;
    stream->broken_from = UINT64_MAX;
    sequence_init(&stream->sequence);
    TAILQ_INIT(&stream->pushes);
    if (set_up(stream, request, fault) ||
        handle_add(&stream->handle, &stream_kind, request, fault)) {
        stream_release(stream);
        return fault->code;
    }
    return planning_start(request, &stream->handle, &stream->prepared->recipe, describe, fault);
}
