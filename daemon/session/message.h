/* What passes between a transport and a session: plain requests and replies. docs/protocol.md gives
 * the meaning of their members. */
#ifndef DAEMON_SESSION_MESSAGE_H
#define DAEMON_SESSION_MESSAGE_H

#include "gpu/engine.h"
#include "protocol/residents.h"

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
    OP_RING,
    OP_WAKE,
    OP_ADVANCE,
    OP_DEVICE_ARRAY,
    OP_COPY,
    OP_STEPS,
    OP_COUNT
};

/* Where an array lies in a shared buffer. If it is not given, the samples travel inline. */
struct place {
    bool is_given;
    uint64_t buffer, offset;
    uint64_t wrap; /* not 0: the array passes through a window of so many bytes */
};

/* The resident arrays that a request names, by role. */
struct array_requests {
    uint64_t handles[RESIDENT_ROLES];
    uint64_t given; /* a bit for each role */
};

static inline bool arrays_name(const struct array_requests *arrays, enum resident_role role)
{
    return arrays->given >> role & 1;
}

/* A view's rank is 0 for the whole array, and its dtype is not set. */
struct view_request {
    bool is_given;
    uint32_t stride_count;
    uint64_t array;
    struct view view;
};

struct view_requests {
    struct view_request input, output, filter;
};

/* A scalar, unless it has a view. */
struct operand_request {
    struct view_request view;
    uint32_t dtype;
    struct scalar value;
};

struct expression_request {
    const char *text;
    size_t length;
    uint32_t operand_count, reduce, axis_count;
    int32_t axes[SPEC_MAX_RANK];
    struct operand_request operands[EXPRESSION_MOST_OPERANDS];
};

struct step_request;

/* Steps are too large to decode all at once. */
struct step_list {
    uint32_t count;
    const void *list;
    int (*read)(const void *list, uint32_t index, struct step_request *step, struct fault *fault);
};

/* Valid only during its operation's call. */
struct request {
    struct session *session;
    uint64_t id;
    uint32_t op;
    const struct spec *spec; /* not yet resolved; or NULL */
    struct place input, output;
    const struct view_requests *views; /* NULL if it names no device array */
    struct step_list steps;
    bool has_plan, has_rows, has_sequence;
    uint64_t plan, rows, repeats;
    struct array_requests arrays;
    uint64_t handle, job, stream, sequence, count, lost, first, deadline_us, written, taken;
    uint32_t priority, dtype, rank;
    uint64_t shape[SPEC_MAX_RANK];
    bool timing, flush, duplex;
    bool is_brief; /* its success is told by the id alone */

    uint64_t bytes; /* of the samples that come with it */
    bool more;      /* further ones follow */
    int descriptor; /* or -1; an operation that keeps it sets that */

    struct task *receiver; /* set by an operation that takes samples */
};

/* A transform is described as its own `run` would be. Without a spec it is an expression. */
struct step_request {
    struct request request;
    struct view_requests views;
    struct spec spec;
    struct expression_request expression;
};

/* Returns 0 once it has replied or opened a task that will; otherwise the caller sends the fault.
 */
typedef int operation(struct request *request, struct fault *fault);

/* Which of a reply's numbers count. */
enum reply_part {
    REPLY_SIZE = 1 << 0,
    REPLY_FOUND = 1 << 1,
    REPLY_SLIDE = 1 << 2, /* hop and span */
    REPLY_COUNT = 1 << 3,
    REPLY_FIRST = 1 << 4,
    REPLY_FRAMES = 1 << 5,
    REPLY_PROGRESS = 1 << 6, /* consumed and ready */
};

/* A reply that succeeds, or with `more` a part of one. */
struct reply {
    uint64_t id;
    unsigned parts;
    bool found, more;
    uint64_t size, hop, span, count, first, frames, consumed, ready;
    const struct layout *layout;   /* of the result; or NULL */
    const struct job_times *times; /* or NULL */

    /* Inline samples. A transport that sends them later holds their block. */
    struct block *block;
    const char *samples;
    uint64_t bytes;
};

#endif
