/* A request, from its making to its outcome. It keeps all that its frames are written from, so it
 * can be sent again until it has finished. */
#ifndef CLIENT_LIBRARY_CONNECTION_REQUEST_H
#define CLIENT_LIBRARY_CONNECTION_REQUEST_H

#include <sys/queue.h>

#include "protocol/common/id_table.h"
#include "protocol/frame.h"
#include "protocol/residents.h"
#include "protocol/writer.h"

struct connection;
struct handle; /* opaque to a connection */
struct request;
struct ring_entry;
struct staging_buffer;
TAILQ_HEAD(request_list, request);

typedef void request_hook(struct request *request);

/* Any request in flight may have killed the daemon. After this many losses it is sent alone. */
#define LOSSES_TO_SUSPECT 2

struct request_kind {
    const char *op;
    size_t size;           /* of a struct that starts with its struct request */
    bool is_job;           /* counts against the pacer's limits */
    bool sends_descriptor; /* the request's `descriptor`, with its first frame */
    bool is_sent_once;     /* never to a second daemon */
    bool is_long_poll;     /* answered only in the end, with up to `output_bytes` of samples */
    /* Optional. It adds the op's own keys to the first frame. */
    void (*write)(const struct request *request, struct writer *writer);
    /* For jobs. It fills in the op's own members, or returns false if the job must follow earlier
     * ones on the socket. */
    bool (*write_entry)(const struct request *request, struct ring_entry *entry);
    /* Optional. It sees each frame of a reply that has no error, and may set the fault. */
    void (*read)(struct request *request, const struct frame *frame);
    /* Optional. It takes over a request that has ended, and later calls dispatch_finish(). */
    request_hook *end;
};

/* In the order of a request's life, which is drawn at request_enter(). */
enum request_state {
    REQUEST_NEW,
    REQUEST_QUEUED, /* no byte of it has left */
    REQUEST_SENDING,
    REQUEST_SENT,     /* its last frame has left */
    REQUEST_ENDED,    /* its result is decided, but it may have to wait for earlier ones */
    REQUEST_FINISHED, /* its owner may take it */
};

/* Who destroys a request once it has finished. */
enum request_owner {
    OWNER_CALL,     /* the thread that waits for this very request */
    OWNER_ANY_WAIT, /* whichever fftd_wait() takes it from the finished ones */
    OWNER_NOBODY,   /* it is destroyed at once */
};

/* The roles in which a request refers to handles. */
enum request_hold {
    HELD_SUBJECT, /* the handle that it creates, or a job's plan or stream */
    HELD_INPUT,   /* these two are shared buffers or device arrays */
    HELD_OUTPUT,
    HELD_ARRAYS, /* one for each resident_role */
    HELD_INLINE_INPUT =
        HELD_ARRAYS + RESIDENT_ROLES, /* these two are buffers that the daemon does not share */
    HELD_INLINE_OUTPUT,
    HELD_COUNT
};

/* Where an operand lies in a shared buffer. */
struct place {
    uint64_t buffer; /* its handle; 0: the samples are inline */
    uint64_t offset;
    uint64_t wrap; /* the size of the window that it passes through; 0: it lies there whole */
};

/* A job's room in a staging buffer, from its sending to its answer. */
struct stage {
    struct staging_buffer *buffer; /* NULL: it has none */
    uint64_t start, end;
    TAILQ_ENTRY(request) link, wrapped_link;
    uint64_t consumed, ready; /* the daemon's progress through the input and the output */
    bool owes_notice;
};

struct request {
    uint64_t id;
    const struct request_kind *kind;
    struct connection *connection; /* its own for life */
    enum request_state state;      /* only request_enter() changes it */
    enum request_owner owner;
    struct request_list *list; /* the one that it is in, or NULL */
    TAILQ_ENTRY(request) link;

    request_hook *on_finish; /* optional; called while it still holds its handles */

    uint64_t target;                 /* the handle to free, or the job to cancel */
    struct handle *held[HELD_COUNT]; /* a reference to each, until it has finished */
    struct handle **also_held;       /* the same; the list lies in the request's own block */
    unsigned also_held_count;
    int descriptor; /* borrowed from the HELD_SUBJECT handle */

    /* Samples in ordinary memory, which are sent inline or staged. */
    const char *input;
    char *output;
    uint64_t input_bytes, input_sent, output_bytes, output_received;
    struct place input_place, output_place;
    struct stage stage;
    uint64_t begun_at; /* if it took the ring or the staging buffer */

    bool is_in_place;     /* the result overwrites the input */
    bool may_share_write; /* with other requests, in one system call */
    bool may_use_ring;    /* an entry can say all that its frame would */
    bool is_in_ring;      /* and is not yet answered */
    bool must_not_wrap;   /* a daemon had no device memory for that */
    bool is_urgent;       /* it passes the jobs that are queued here */
    /* A job on device arrays. The daemon runs no later one until it has had this one, so it is
     * sent even if it is bound to fail, and it ends with its connection. */
    bool is_sequenced;
    bool is_unreadable; /* its input was, so it goes without, for the daemon to refuse */
    bool is_setup;      /* it makes a new connection ready */
    bool was_busy;      /* a daemon had no room for it */
    unsigned losses;    /* connections that ended while it was in flight */
    bool cancelled;
    bool reply_begun, answered; /* a refusal can come while it is still being sent */
    struct fault fault;         /* last, since its message is not cleared */
};

/* All the requests of a client, whichever connection has them. */
struct requests {
    uint64_t last_id; /* handles are numbered from it too, and no number is used twice */
    struct id_table by_id;
    struct request_list finished; /* those of OWNER_ANY_WAIT, oldest first */
};

void requests_init(struct requests *requests);

/* Frees every request, whatever its state, and releases no handle. */
void requests_release(struct requests *requests);

/* Zeroed, with a new id, and owned by the call. NULL when out of memory. */
struct request *request_create(struct connection *connection, const struct request_kind *kind);
/* The same, with room of its own for a result as `output`. */
struct request *request_create_with_output(struct connection *connection,
                                           const struct request_kind *kind, uint64_t bytes);

/* The `write` of a kind whose only key is the handle in `target`. */
void request_write_handle(const struct request *request, struct writer *writer);

/* The "free" of a handle. Made ahead of time, it lets releasing the handle never fail. */
struct request *request_create_free(struct connection *connection, uint64_t handle);

/* Queues a new request that holds no handle and that nobody waits for, on an open connection. */
void request_post(struct request *request);

/* Asks the daemon of an open connection to drop a job. False when out of memory. */
bool request_post_cancel(const struct request *job);

/* For one that has finished or was never queued, and that holds no handle. */
void request_free(struct request *request);

/* NULL if there is none. */
struct request *request_find(const struct requests *requests, uint64_t id);

static inline uint64_t request_inline_bytes(const struct request *request)
{
    return request->stage.buffer ? 0 : request->input_bytes + request->output_bytes;
}

static inline bool request_wraps(const struct request *request)
{
    return request->input_place.wrap || request->output_place.wrap;
}

/* Adds the keys of its first frame, but for the id and the samples. */
void request_write_operation(const struct request *request, struct writer *writer);

/* Changes its state, and keeps its connection's queues and counts in step. */
void request_enter(struct request *request, enum request_state state);

#endif
