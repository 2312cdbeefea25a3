#include "daemon/wire/frames.h"

#include <stdlib.h>

#include "daemon/session/push.h"
#include "daemon/session/request.h"
#include "daemon/wire/status.h"

#define MOST_REFUSED 1024

static void forget_refused(struct connection *connection, uint64_t *entry)
{
    id_table_remove(&connection->refused, entry);
    connection->refused_count--;
    free(entry);
}

void frames_release(struct connection *connection)
{
    for (uint64_t *entry; (entry = id_table_any(&connection->refused));)
        forget_refused(connection, entry);
}

/* Has the further frames of a refused request ignored. */
static void ignore(struct connection *connection, uint64_t id)
{
    struct fault fault;
    if (id_table_find(&connection->refused, id))
        return;
    if (connection->refused_count == MOST_REFUSED) {
        fault_set(&fault, FAULT_PROTOCOL, "more: %d refused requests lack their last frame",
                  MOST_REFUSED);
        connection_refuse(connection, &fault);
        return;
    }
    uint64_t *entry = malloc(sizeof *entry);
    if (entry)
        *entry = id;
    if (entry && id_table_add(&connection->refused, entry)) {
        connection->refused_count++;
        return;
    }
    free(entry);
    connection_drop(connection, "out of memory");
}

/* Whether this is such a frame. */
static bool swallow(struct connection *connection, const struct frame *frame)
{
    uint64_t *entry = id_table_find(&connection->refused, frame->id);
    if (!entry)
        return false;
    /* A client that gave up on the refused request may use its id again. */
    bool is_new = frame_find(&frame->map, "op");
    if (is_new || !frame->more)
        forget_refused(connection, entry);
    return !is_new;
}

void frames_stop_receiving(struct session *session, const struct task *task)
{
    struct connection *connection = connection_of(session);
    if (connection->inbox.receiver == task)
        connection->inbox.receiver = NULL;
    if (task->expects_frames)
        ignore(connection, task->id);
}

/* NULL if the frame made the task fail. */
static struct task *continue_task(struct task *task, const struct frame *frame)
{
    struct fault fault;
    task->expects_frames = frame->more;
    if (!decode_continuation(frame, &fault) &&
        !task_check_samples(task->expected - task->received, frame->bytes, frame->more, &fault))
        return task;
    task->kind->abort(task, &fault);
    return NULL;
}

static void refuse_malformed(struct session *session, const struct frame *frame,
                             const struct fault *fault)
{
    const uint64_t *stream = frame_find_number(&frame->map, "stream"),
                   *sequence = frame_find_number(&frame->map, "sequence");
    session_refuse(session, frame->has_id ? &frame->id : NULL, fault);
    if (stream && decode_has_op(frame, OP_PUSH))
        push_refused(session, *stream, sequence ? *sequence : UINT64_MAX, fault);
}

/* Returns the code of its refusal, or 0. */
static int serve(struct connection *connection, struct decoded *decoded, struct fault *fault)
{
    if (decoded->request.op == OP_HELLO)
        status_answer_hello(connection, decoded);
    else if (decoded->request.op == OP_STATUS)
        status_answer(connection, decoded->request.id);
    else if (decoded->request.op == OP_RING)
        ring_open(connection, &decoded->request);
    else if (decoded->request.op == OP_WAKE)
        ring_serve_wake(connection);
    else
        return request_serve(&decoded->request, fault);
    return 0;
}

/* Even a request that is refused uses up its descriptor, or the next would get the wrong one. */
static int take_descriptor(struct connection *connection, const struct frame *frame)
{
    struct descriptors *descriptors = &connection->inbox.descriptors;
    if (descriptors->count && (decode_has_op(frame, OP_BUFFER) || decode_has_op(frame, OP_RING)))
        return descriptors_take(descriptors);
    return -1;
}

static struct task *start_request(struct connection *connection, const struct frame *frame,
                                  bool id_is_taken)
{
    struct decoded decoded;
    struct fault fault;
    struct request *request = &decoded.request;
    bool is_malformed =
        (id_is_taken && tasks_check_id(&connection->session.tasks, frame->id, &fault)) ||
        decode_request(frame, &decoded, &fault);
    request->session = &connection->session;
    request->descriptor = take_descriptor(connection, frame);
    request->receiver = NULL;
    if (is_malformed)
        refuse_malformed(request->session, frame, &fault);
    bool is_refused = is_malformed || serve(connection, &decoded, &fault);
    if (is_refused && (decode_has_op(frame, OP_RUN) || decode_has_op(frame, OP_COPY) ||
                       decode_has_op(frame, OP_STEPS)))
        decode_refused_job(request->session, frame, &fault);
    if (is_refused && frame->has_id && frame->more && !id_is_taken)
        ignore(connection, frame->id);
    if (request->receiver)
        request->receiver->expects_frames = frame->more;
    if (request->descriptor >= 0)
        descriptor_discard(connection->wire->loop, request->descriptor);
    return request->receiver;
}

struct task *frames_take(struct connection *connection, const struct frame *frame)
{
    struct task *task = frame->has_id ? tasks_find(&connection->session.tasks, frame->id) : NULL;
    if (task && task->expects_frames && !frame_find(&frame->map, "op"))
        return continue_task(task, frame);
    if (frame->has_id && swallow(connection, frame))
        return NULL;
    return start_request(connection, frame, task != NULL);
}
