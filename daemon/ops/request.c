#include "daemon/ops/request.h"

#include <inttypes.h>

#include "daemon/net/reply.h"
#include "daemon/ops/buffer.h"
#include "daemon/ops/plan.h"
#include "daemon/ops/push.h"
#include "daemon/ops/run.h"
#include "daemon/ops/stream.h"
#include "daemon/report/status.h"
#include "daemon/server.h"
#include "protocol/common/macros.h"
#include "protocol/common/text.h"

enum op {
    OP_RUN,
    OP_HELLO,
    OP_STATUS,
    OP_BUFFER,
    OP_PLAN,
    OP_CANCEL,
    OP_FREE,
    OP_ARRAY,
    OP_STREAM,
    OP_PUSH,
    OP_WATCH,
    OP_COUNT
};

static const char *const op_names[OP_COUNT] = {
    [OP_RUN] = "run",       [OP_HELLO] = "hello",   [OP_STATUS] = "status", [OP_BUFFER] = "buffer",
    [OP_PLAN] = "plan",     [OP_CANCEL] = "cancel", [OP_FREE] = "free",     [OP_ARRAY] = "array",
    [OP_STREAM] = "stream", [OP_PUSH] = "push",     [OP_WATCH] = "watch",
};

static const char *const priority_names[PRIORITY_COUNT] = { "normal", "high", "low" };

#define FIELD(member, kind)                                                                        \
    {                                                                                              \
        .key = #member, .type = (kind), .offset = offsetof(struct request, member)                 \
    }

static const struct field fields[] = {
    [KEY_ID] = FIELD(id, FIELD_U64),
    [KEY_OP] = { .key = "op",
                 .type = FIELD_NAME,
                 .offset = offsetof(struct request, op),
                 .names = op_names,
                 .capacity = OP_COUNT },
    [KEY_PLAN] = FIELD(plan, FIELD_U64),
    [KEY_INPUT] = FIELD(input, FIELD_MAP),
    [KEY_OUTPUT] = FIELD(output, FIELD_MAP),
    [KEY_BYTES] = FIELD(bytes, FIELD_U64),
    [KEY_MORE] = FIELD(more, FIELD_BOOL),
    [KEY_SPEC] = FIELD(spec, FIELD_MAP),
    [KEY_ROWS] = FIELD(rows, FIELD_U64),
    [KEY_TIMING] = FIELD(timing, FIELD_BOOL),
    [KEY_HANDLE] = FIELD(handle, FIELD_U64),
    [KEY_JOB] = FIELD(job, FIELD_U64),
    [KEY_NAME] = FIELD(name, FIELD_TEXT),
    [KEY_TOKEN] = FIELD(token, FIELD_TEXT),
    [KEY_PROTOCOL] = FIELD(protocol, FIELD_U64),
    [KEY_FILTER] = FIELD(filter, FIELD_U64),
    [KEY_WINDOW] = FIELD(window, FIELD_U64),
    [KEY_STREAM] = FIELD(stream, FIELD_U64),
    [KEY_SEQUENCE] = FIELD(sequence, FIELD_U64),
    [KEY_COUNT] = FIELD(count, FIELD_U64),
    [KEY_LOST] = FIELD(lost, FIELD_U64),
    [KEY_FIRST] = FIELD(first, FIELD_U64),
    [KEY_PRIORITY] = { .key = "priority",
                       .type = FIELD_NAME,
                       .offset = offsetof(struct request, priority),
                       .names = priority_names,
                       .capacity = PRIORITY_COUNT },
    [KEY_DEADLINE_US] = { .key = "deadline_us",
                          .type = FIELD_U64,
                          .offset = offsetof(struct request, deadline_us),
                          .least = 1 },
    [KEY_FLUSH] = FIELD(flush, FIELD_BOOL),
    [KEY_DTYPE] = { .key = "dtype",
                    .type = FIELD_NAME,
                    .offset = offsetof(struct request, dtype),
                    .names = dtype_names,
                    .capacity = DTYPE_COUNT },
    [KEY_SHAPE] = { .key = "shape",
                    .type = FIELD_SIZES,
                    .offset = offsetof(struct request, shape),
                    .count_offset = offsetof(struct request, rank),
                    .capacity = SPEC_MAX_AXES + 1,
                    .least = 1 },
};
static const struct field_table table = { fields, COUNT_OF(fields) };

static int serve_cancel(struct request *request, struct fault *fault)
{
    struct connection *connection = request->connection;
    struct task *task = tasks_find(&connection->tasks, request->job);
    writer_bool(reply_begin(connection, request->id), "found", task != NULL);
    reply_end(connection);
    fault_set(fault, FAULT_CANCELLED, "the job was cancelled");
    if (task)
        task->kind->abort(task, fault);
    return 0;
}

#define KEY(name) FIELD_BIT(KEY_##name)
#define JOB_KEYS (KEY(INPUT) | KEY(OUTPUT) | KEY(TIMING) | KEY(PRIORITY))
#define ARRAY_KEYS (KEY(FILTER) | KEY(WINDOW))
#define SHARED_KEYS (KEY(ID) | KEY(OP) | KEY(BYTES) | KEY(MORE))

static const struct {
    operation *serve;
    uint64_t required, optional;
    bool takes_samples, is_new_work;
} operations[OP_COUNT] = {
    [OP_RUN] = { run_serve, 0,
                 KEY(SPEC) | KEY(PLAN) | KEY(ROWS) | KEY(DEADLINE_US) | JOB_KEYS | ARRAY_KEYS,
                 .takes_samples = true, .is_new_work = true },
    [OP_HELLO] = { status_serve_hello, 0, KEY(NAME) | KEY(PROTOCOL) | KEY(TOKEN) },
    [OP_STATUS] = { status_serve, 0, 0 },
    [OP_BUFFER] = { buffer_serve, KEY(HANDLE), 0, .is_new_work = true },
    [OP_PLAN] = { plan_serve, KEY(HANDLE) | KEY(SPEC), 0, .is_new_work = true },
    [OP_CANCEL] = { serve_cancel, KEY(JOB), 0 },
    [OP_FREE] = { handle_serve_free, KEY(HANDLE), 0 },
    [OP_ARRAY] = { array_serve, KEY(HANDLE) | KEY(DTYPE) | KEY(SHAPE), 0, .takes_samples = true,
                   .is_new_work = true },
    [OP_STREAM] = { stream_serve, KEY(HANDLE) | KEY(SPEC), KEY(FIRST) | ARRAY_KEYS,
                    .is_new_work = true },
    [OP_PUSH] = { push_serve, KEY(STREAM) | KEY(SEQUENCE),
                  KEY(COUNT) | KEY(LOST) | KEY(FLUSH) | JOB_KEYS, .takes_samples = true,
                  .is_new_work = true },
    [OP_WATCH] = { stream_serve_watch, KEY(STREAM), 0, .is_new_work = true },
};

static int read_keys(struct request *request, struct fault *fault)
{
    if (fields_read(table, &request->frame->map, request, &request->present, fault) ||
        fields_require(table, KEY(ID) | KEY(OP), request->present, fault))
        return fault->code;
    uint64_t required = operations[request->op].required;
    uint64_t foreign =
        request->present & ~(SHARED_KEYS | required | operations[request->op].optional);
    if (foreign)
        return fault_set(fault, FAULT_INVALID, "%s: unknown key for %s",
                         fields[__builtin_ctzll(foreign)].key, op_names[request->op]);
    if (!operations[request->op].takes_samples && (request->bytes || request->more))
        return fault_set(fault, FAULT_INVALID, "%s: %s takes no samples",
                         request->bytes ? "bytes" : "more", op_names[request->op]);
    return fields_require(table, required, request->present, fault);
}

bool request_offers_token(const struct frame *frame, msgpack_object_str *token)
{
    struct request request = { .frame = frame };
    struct fault fault;
    if (read_keys(&request, &fault) || request.op != OP_HELLO)
        return false;
    *token = request.token;
    return request_has(&request, KEY_TOKEN);
}

static int serve(struct request *request, bool id_is_taken, struct fault *fault)
{
    if (id_is_taken)
        return fault_set(fault, FAULT_INVALID, "id: %" PRIu64 " is still in flight",
                         request->frame->id);
    if (read_keys(request, fault))
        return fault->code;
    if (operations[request->op].is_new_work && request->connection->server->phase >= PHASE_DRAINING)
        return fault_set(fault, FAULT_STOPPING, "the daemon is stopping");
    return operations[request->op].serve(request, fault);
}

/* Whatever else is wrong with it. */
static bool has_op(const struct frame *frame, enum op wanted)
{
    const msgpack_object *op = frame_find(&frame->map, "op");
    return op && op->type == MSGPACK_OBJECT_STR &&
           text_equals(op->via.str.ptr, op->via.str.size, op_names[wanted]);
}

/* Even a request that is refused uses up its descriptor, or the next would get the wrong one. */
static int take_descriptor(struct connection *connection, const struct frame *frame)
{
    struct descriptors *descriptors = &connection->inbox.descriptors;
    return descriptors->count && has_op(frame, OP_BUFFER) ? descriptors_take(descriptors) : -1;
}

struct task *request_take_frame(struct connection *connection, const struct frame *frame)
{
    struct task *task = frame->has_id ? tasks_find(&connection->tasks, frame->id) : NULL;
    if (task && task->expects_frames && !frame_find(&frame->map, "op"))
        return task_continue(task, frame) ? task : NULL;
    if (frame->has_id && tasks_swallow(&connection->tasks, frame))
        return NULL;

    struct request request = { .connection = connection,
                               .frame = frame,
                               .descriptor = take_descriptor(connection, frame) };
    struct fault fault;
    if (serve(&request, task != NULL, &fault)) {
        reply_error(connection, frame->has_id ? &frame->id : NULL, &fault);
        if (has_op(frame, OP_PUSH))
            push_refused(connection, frame, &fault);
        if (frame->has_id && frame->more && !task)
            tasks_ignore(connection, frame->id);
    } else if (request.receiver) {
        request.receiver->expects_frames = frame->more;
    }
    if (request.descriptor >= 0)
        descriptor_discard(&connection->server->loop, request.descriptor);
    return request.receiver;
}
