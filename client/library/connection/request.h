/* A request, from its making to its outcome. It keeps all that its frames are written from, so it
 * can be sent again until it has finished. */
#ifndef CLIENT_LIBRARY_CONNECTION_REQUEST_H
#define CLIENT_LIBRARY_CONNECTION_REQUEST_H

#include <sys/queue.h>

#include "client/include/fftd.h"
#include "protocol/common/id_table.h"
#include "protocol/frame.h"
#include "protocol/writer.h"

struct connection;
struct handle;
struct request;
TAILQ_HEAD(request_list, request);

struct request_kind {
    const char *op;
    size_t size;           /* of a struct that starts with its struct request */
    bool is_job;           /* counts against the pacer's limits */
    bool sends_descriptor; /* that of the HELD_SUBJECT handle */
    bool is_sent_once;     /* never to a second daemon */
    bool is_long_poll;     /* answered only in the end, with up to `output_bytes` of samples */
    /* Both are optional. One adds the op's own keys; the other sees each frame of a reply that has
     * no error, and may set the request's fault. */
    void (*write)(const struct request *request, struct writer *writer);
    void (*read)(struct request *request, const struct frame *frame);
    /* Optional. It takes over a request that has ended, and calls request_conclude() in its turn.
     */
    void (*end)(fftd_client *client, struct request *request);
};

enum request_state { REQUEST_UNSENT, REQUEST_SENDING, REQUEST_SENT, REQUEST_FINISHED };

/* Who destroys a request once it has finished. */
enum request_owner { OWNER_CALL, OWNER_ANY_WAIT, OWNER_NOBODY };

enum request_hold {
    HELD_SUBJECT,
    HELD_INPUT,
    HELD_OUTPUT,
    HELD_FILTER,
    HELD_WINDOW,
    HELD_INLINE_INPUT, /* these two are buffers that the daemon does not share */
    HELD_INLINE_OUTPUT,
    HELD_COUNT
};

/* Called as a request finishes, while it still holds its handles. */
typedef void request_hook(fftd_client *client, struct request *request);

struct request {
    uint64_t id;
    const struct request_kind *kind;
    struct connection *connection; /* its own for life */
    enum request_state state;
    enum request_owner owner;
    struct request_list *list; /* the one that it is in, or NULL */
    TAILQ_ENTRY(request) link;

    request_hook *on_finish; /* optional */

    uint64_t target;                 /* the handle to free, or the job to cancel */
    struct handle *held[HELD_COUNT]; /* a reference to each, until it has finished */

    /* Inline samples, in the caller's memory. */
    const char *input;
    char *output;
    uint64_t input_bytes, input_sent, output_bytes, output_received;

    bool is_in_place;
    bool may_share_write;
    bool is_setup; /* it makes a new connection ready */
    bool was_busy;
    unsigned losses; /* connections that ended while it was in flight */
    bool cancelled;
    bool reply_begun, answered; /* a refusal can come while it is still being sent */
    struct fault fault;
};

struct requests {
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

/* For a request that has finished or was never queued. */
void request_destroy(fftd_client *client, struct request *request);

/* NULL if there is none. */
struct request *request_find(const fftd_client *client, uint64_t id);

static inline uint64_t request_inline_bytes(const struct request *request)
{
    return request->input_bytes + request->output_bytes;
}

void request_hold(struct request *request, enum request_hold role, struct handle *handle);
void request_set_owner(fftd_client *client, struct request *request, enum request_owner owner);

/* Puts it at the end of `list`, or for NULL in none. */
void request_move(struct request *request, struct request_list *list);

/* It finishes at once if the connection is closed for good, or a handle that it holds is lost. */
void request_queue(fftd_client *client, struct request *request);
/* The same for one that was sent, and that no daemon has now. */
void request_queue_again(fftd_client *client, struct request *request);
/* The same for a step that makes the connection ready. Nobody owns it. */
void request_queue_setup(fftd_client *client, struct request *request, request_hook *on_finish);

/* Progress on the wire. After the last two the request may be gone. */
void request_frame_begun(struct request *request);
void request_frame_sent(fftd_client *client, struct request *request, bool was_last);
void request_answered(fftd_client *client, struct request *request);

/* Ends a request that the daemon does not have, with the fault that it holds. */
void request_finish(fftd_client *client, struct request *request);
/* The same, past its kind's `end`. */
void request_conclude(fftd_client *client, struct request *request);

/* Finishes those that are queued and hold a handle with a fault. */
void requests_fail_holders(fftd_client *client);

#endif
