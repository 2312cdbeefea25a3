#include "client/library/calls/stream.h"

#include <stdlib.h>

#include "client/library/calls/piece.h"
#include "client/library/calls/public_spec.h"
#include "client/library/calls/sized.h"
#include "client/library/calls/watch.h"
#include "client/library/error.h"
#include "protocol/spec_codec.h"

static void write_stream(const struct request *request, struct writer *writer)
{
    const fftd_stream *stream = (const fftd_stream *)request->held[HELD_SUBJECT];
    writer_u64(writer, "handle", stream->handle.number);
    spec_encode(&stream->spec, writer);
    writer_u64(writer, "first", stream->first);
    arrays_write(request, writer);
}

static void prepare_stream(struct request *request)
{
    fftd_stream *stream = (fftd_stream *)request->held[HELD_SUBJECT];
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (stream->handle.uses[role])
            dispatch_hold(request, HELD_ARRAYS + role, stream->handle.uses[role]);
    if (handle_copy_at(&stream->handle, member_of(request->connection))->state == HANDLE_MISSING)
        pieces_restart(stream);
}

static void on_present(struct request *request)
{
    watch_open((fftd_stream *)request->held[HELD_SUBJECT]);
}

static void destroy_stream(struct handle *handle)
{
    watch_abandon((fftd_stream *)handle);
    free(handle);
}

static const struct handle_kind stream_kind = {
    .create = { .op = "stream", .size = sizeof(struct request), .write = write_stream },
    .is_home_only = true,
    .is_pinned = true,
    .wants_ring = true,
    .destroy = destroy_stream,
    .prepare = prepare_stream,
    .on_present = on_present,
};

int fftd_stream_open(fftd_client *client, const struct fftd_spec *spec, fftd_stream **stream)
{
    const struct fftd_stream_options defaults = { .size = sizeof defaults };
    return fftd_stream_open_with(client, spec, &defaults, stream);
}

int fftd_stream_open_with(fftd_client *client, const struct fftd_spec *spec,
                          const struct fftd_stream_options *options, fftd_stream **stream)
{
    if (!stream)
        return error_null("stream");
    *stream = NULL;
    fftd_stream draft = { .handle = { .kind = &stream_kind, .descriptor = -1 }, .client = client };
    struct fftd_stream_options given;
    struct arrays arrays;
    if (sized_read(&given, sizeof given, options, "options") ||
        public_spec_copy(spec, &draft.spec, &arrays) || arrays_check(arrays, client) ||
        cursor_open(&draft.blank, &draft.spec, given.first, error_latest()))
        return error_latest()->code;
    draft.cursor = draft.blank;
    draft.first = given.first;
    draft.frontier = (struct frontier){ .pending = given.first, .after_flush = given.first };
    arrays_keep_alive(arrays, &draft.handle);
    fftd_stream *made = malloc(sizeof *made);
    if (!made)
        return fault_no_memory(error_latest());
    *made = draft;
    TAILQ_INIT(&made->pushes);
    int code = client_open_handle(client, &made->handle, given.flags);
    *stream = code ? NULL : made;
    return code;
}

int fftd_stream_ready(fftd_stream *stream, int timeout_ms)
{
    return stream ? client_await_handle(stream->client, &stream->handle, timeout_ms)
                  : error_null("stream");
}

void fftd_stream_close(fftd_stream *stream)
{
    if (stream)
        client_close_handle(stream->client, &stream->handle);
}

int fftd_stream_bytes(const fftd_stream *stream, uint64_t count, uint64_t *bytes)
{
    if (!bytes)
        return error_null("bytes");
    *bytes = 0;
    return stream ? cursor_most_bytes(&stream->blank, count, bytes, error_latest())
                  : error_null("stream");
}
