/* The bottom layer: one socket to a daemon, and the requests on it. The sender writes what the
 * pacer admits, and the receiver matches replies to requests. Nothing here blocks, locks or knows
 * of other connections. It reports upwards through `on_done` and through return values. */
#ifndef CLIENT_LIBRARY_CONNECTION_CONNECTION_H
#define CLIENT_LIBRARY_CONNECTION_CONNECTION_H

#include "client/library/connection/address.h"
#include "client/library/connection/pacer.h"
#include "client/library/connection/queues.h"
#include "client/library/connection/receiver.h"
#include "client/library/connection/sender.h"

/*     ABSENT -> HANDSHAKE -> RESTORING <-> READY -> DRAINING -> CLOSING -> ABSENT or CLOSED
 *
 * One that ends skips the states that it does not need. Code compares them by this order. */
enum connection_state {
    CONNECTION_ABSENT,
    CONNECTION_HANDSHAKE,
    CONNECTION_RESTORING, /* the client's handles */
    CONNECTION_READY,
    CONNECTION_DRAINING, /* the daemon is leaving, but may finish the jobs that it has */
    CONNECTION_CLOSING,  /* given up, but the daemon may still be writing to shared memory */
    CONNECTION_CLOSED,   /* for good */
};

/* What the connection waits for. */
struct interest {
    uint64_t serial; /* of the socket to read; 0 for none */
    bool write;
    uint64_t deadline;
};

/* After the last two, call connection_hang_up(). */
enum connection_event {
    CONNECTION_QUIET,
    CONNECTION_HAS_MORE,  /* there may be more to read already */
    CONNECTION_ENDED,     /* its cause says why */
    CONNECTION_TIMED_OUT, /* the hello got no answer */
};

struct connection {
    struct requests *requests; /* shared with the client's other connections */
    /* Takes a request that was sent and answered, or of which nothing could be sent. It may queue,
     * end or free requests and drain the connection, but must not read or write. */
    request_hook *on_done;
    int socket;      /* -1 while absent or closed */
    uint64_t serial; /* tells sockets apart, since their descriptors repeat */
    enum connection_state state;
    struct fault cause; /* of the latest end, or failure to connect */
    uint64_t close_at;  /* during the handshake, or while closing */
    bool lacks_handles; /* that were made on another connection; no new request goes meanwhile */
    struct queues queues;
    struct pacer pacer;
    struct sender sender;
    struct receiver receiver;
};

/* Release it after a failure too; that does not close the socket. */
int connection_init(struct connection *connection, struct requests *requests,
                    request_hook *on_done);
void connection_release(struct connection *connection);

/* Starts an absent connection's handshake. A failure becomes its cause. */
int connection_dial(struct connection *connection, struct address *address, unsigned attempt,
                    uint64_t answer_by);

/* Closes the socket, and leaves the requests where they stand. */
void connection_hang_up(struct connection *connection);

/* Sends no more jobs, and ends the connection once all that is in flight is answered. */
void connection_drain(struct connection *connection, const struct fault *cause);

/* FAULT_DISCONNECTED, with the cause, once it is closed for good. */
int connection_check(const struct connection *connection, struct fault *fault);

/* Whether it drains or has handles to restore, and awaits no answer: the next move is ours. */
bool connection_is_between_steps(const struct connection *connection);

/* Writes what may go now. Like the next two, it may be called in any state. */
enum connection_event connection_write(struct connection *connection);

/* Reads once, and checks the time limit of a handshake or a closing. */
enum connection_event connection_read(struct connection *connection);

/* Ends a draining connection that awaits nothing more. */
enum connection_event connection_end_if_drained(struct connection *connection);

struct interest connection_interest(const struct connection *connection);

#endif
