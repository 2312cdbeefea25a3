#include "daemon/session/watch.h"

#include "daemon/session/push.h"
#include "daemon/session/stream.h"
#include "protocol/common/macros.h"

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
    session_refuse(watch->session, &watch->id, reason->code == FAULT_INVALID ? &left : reason);
    end_watch(watch);
}

/* The watch becomes a last piece, with no samples. */
static void flush_for_watch(struct task *watch)
{
    struct stream *stream = end_watch(watch);
    struct request request = { .session = watch->session,
                               .id = watch->id,
                               .stream = stream->handle.number,
                               .sequence = stream->next_number,
                               .flush = true };
    struct fault fault;
    if (push_serve(&request, &fault))
        session_refuse(request.session, &request.id, &fault);
    else
        task_received(request.receiver);
}

static const struct task_kind watch_kind = { .abort = abort_watch, .drain = flush_for_watch };

int watch_serve(struct request *request, struct fault *fault)
{
    struct stream *stream = stream_find(request->session, request->stream, fault);
    if (!stream)
        return fault->code;
    if (stream->is_watched)
        return fault_set(fault, FAULT_INVALID, "stream: it is watched already");
    stream->is_watched =
        !task_open(&stream->watch, &watch_kind, request->session, request->id, fault);
    return stream->is_watched ? 0 : fault->code;
}
