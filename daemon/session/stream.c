#include "daemon/session/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/session/planning.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

static struct stream *stream_at(struct handle *handle)
{
    return CONTAINER_OF(handle, struct stream, handle);
}

void stream_release(struct stream *stream)
{
    if (--stream->references > 0)
        return;
    credit_drop(stream->session, &stream->chore);
    block_release(stream->carry);
    block_release(stream->open_row);
    device_state_release(&stream->device_state);
    arrays_release(&stream->arrays);
    prepared_release(stream->prepared);
    sequence_destroy(stream->sequence);
    account_refund(stream->account, RESOURCE_PLANS, 1);
    free(stream);
}

static void release_handle(struct handle *handle)
{
    static const struct fault freed = { FAULT_CANCELLED, "the stream was freed" };
    struct stream *stream = stream_at(handle);
    if (stream->is_watched)
        stream->watch.kind->abort(&stream->watch, &freed);
    stream_release(stream);
}

static const struct handle_kind stream_kind = { "stream", release_handle };

struct stream *stream_find(const struct session *session, uint64_t number, struct fault *fault)
{
    struct handle *handle = handle_find(session, &stream_kind, "stream", number, fault);
    return handle ? stream_at(handle) : NULL;
}

static uint64_t step_bytes(const struct stream *stream)
{
    const struct cursor *cursor = &stream->cursor;
    return cursor->slide.span > 1
               ? saturated_product(cursor->planes, cursor_bytes(cursor, cursor->slide.span))
               : 0;
}

static int set_up(struct stream *stream, const struct request *request, struct fault *fault)
{
    struct service *service = request->session->service;
    struct spec spec = *request->spec;
    stream->sequence = sequence_create();
    if (!stream->sequence)
        return fault_no_memory(fault);
    if (cursor_open(&stream->cursor, &spec, request->first, fault) ||
        arrays_open(&stream->arrays, request, &spec, fault))
        return fault->code;
    /* Each piece that completes a step uploads all of it again. */
    uint64_t most_bytes = service->settings->max_stream_frame_bytes;
    if (step_bytes(stream) > most_bytes)
        return fault_set(fault, FAULT_TOO_LARGE,
                         "spec: a frame or block of all channels has %" PRIu64
                         " bytes, and a stream carries at most %" PRIu64
                         " (max_stream_frame_bytes)",
                         step_bytes(stream), most_bytes);
    stream->prepared = engine_prepare_stream(service->engine, &spec, &stream->cursor.layout, fault);
    if (!stream->prepared ||
        device_state_open(&stream->device_state, request->session, STATE_OF_STREAM,
                          stream->prepared->device_state_bytes, fault))
        return fault->code;
    if (stream->device_state.memory)
        sequence_bind(stream->sequence, stream->device_state.worker);
    uint64_t row_bytes = stream->prepared->open_row_bytes;
    return row_bytes ? staging_take(&service->staging, stream->account, RESOURCE_PINNED_BYTES,
                                    row_bytes, &stream->open_row, fault)
                     : 0;
}

int stream_serve(struct request *request, struct fault *fault)
{
    struct account *account = request->session->account;
    struct stream *stream = account_allocate(account, RESOURCE_PLANS, sizeof *stream, fault);
    if (!stream)
        return fault->code;
    stream->references = 1;
    stream->account = account;
    stream->session = request->session;
    stream->broken_from = UINT64_MAX;
    TAILQ_INIT(&stream->pushes);
    if (set_up(stream, request, fault) ||
        handle_add(&stream->handle, &stream_kind, request, fault)) {
        stream_release(stream);
        return fault->code;
    }
    const struct slide *slide = &stream->cursor.slide;
    struct reply reply = { .parts = REPLY_SLIDE, .hop = slide->hop, .span = slide->span };
    return planning_start(request, &stream->handle, stream->prepared, &reply, fault);
}
