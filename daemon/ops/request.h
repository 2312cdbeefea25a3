/* Checks each request's keys, and hands it to its operation. */
#ifndef DAEMON_OPS_REQUEST_H
#define DAEMON_OPS_REQUEST_H

#include "daemon/net/connection.h"
#include "protocol/fields.h"

/* Every key that a request can have. */
enum request_key {
    KEY_ID,
    KEY_OP,
    KEY_PLAN,
    KEY_INPUT,
    KEY_OUTPUT,
    KEY_BYTES,
    KEY_MORE,
    KEY_SPEC,
    KEY_ROWS,
    KEY_TIMING,
    KEY_HANDLE,
    KEY_JOB,
    KEY_NAME,
    KEY_PROTOCOL,
    KEY_FILTER,
    KEY_WINDOW,
    KEY_STREAM,
    KEY_SEQUENCE,
    KEY_COUNT,
    KEY_LOST,
    KEY_FLUSH,
    KEY_FIRST,
    KEY_DTYPE,
    KEY_SHAPE,
    KEY_PRIORITY,
    KEY_DEADLINE_US,
    KEY_TOKEN,
};

/* Valid only during its operation's call. */
struct request {
    struct connection *connection;
    const struct frame *frame;
    uint64_t present;
    int descriptor;        /* or -1; an operation that keeps it sets that */
    struct task *receiver; /* set by an operation that takes samples */

    uint64_t id, plan, bytes, rows, handle, job, protocol;
    uint64_t filter, window, stream, sequence, count, lost, first;
    uint64_t shape[SPEC_MAX_AXES + 1];
    uint64_t deadline_us;
    uint32_t op, priority, dtype, rank;
    bool more, timing, flush;
    const msgpack_object *input, *output, *spec;
    msgpack_object_str name, token;
};

static inline bool request_has(const struct request *request, enum request_key key)
{
    return request->present & FIELD_BIT(key);
}

/* Returns 0 once it has replied or opened a task that will; otherwise the caller sends the fault.
 */
typedef int operation(struct request *request, struct fault *fault);

/* Whether the frame is a valid hello with a token, which then points into it. */
bool request_offers_token(const struct frame *frame, msgpack_object_str *token);

/* Acts on a frame. Returns the task that takes its samples, or NULL to have them discarded. */
struct task *request_take_frame(struct connection *connection, const struct frame *frame);

#endif
