/* The bottom layer: one socket to a daemon, and the requests on it. The sender writes what the
 * pacer admits, and the receiver matches replies to requests. On one host, jobs go round the socket
 * through the ring, and their samples through the staging buffer. Nothing here blocks, locks or
 * knows of other connections. It reports upwards through `on_done` and through return values. */
#ifndef CLIENT_LIBRARY_CONNECTION_CONNECTION_H
#define CLIENT_LIBRARY_CONNECTION_CONNECTION_H

#include "client/library/connection/address.h"
#include "client/library/connection/pacer.h"
#include "client/library/connection/queues.h"
#include "client/library/connection/receiver.h"
#include "client/library/connection/ring.h"
#include "client/library/connection/sender.h"
#include "client/library/connection/staging.h"
#include "client/library/connection/transfer.h"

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

/* What the daemon offers, of what the library can do without. */
enum feature {
    FEATURE_RING = 1 << 0,
    FEATURE_WRAP = 1 << 1,
    FEATURE_DUPLEX = 1 << 2,
    FEATURE_DEVICE_ARRAYS = 1 << 3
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
    struct requests *requests; /* shared with the client's other connections, as is the next */
    struct copier *copier;
    /* Takes a request that was sent and answered, or of which nothing could be sent. It may queue,
     * end or free requests and drain the connection, but must not read or write. */
    request_hook *on_done;
    int socket;      /* -1 while absent or closed */
    uint64_t serial; /* tells sockets apart, since their descriptors repeat */
    enum connection_state state;
    struct fault cause; /* of the latest end, or failure to connect */
    uint64_t close_at;  /* during the handshake, or while closing */
    bool lacks_handles; /* that were made on another connection; no new request goes meanwhile */
    unsigned features;
    uint64_t sequence; /* of the next job on device arrays */
    /* With a ring the socket is read only if the daemon says that it wrote, which a dead one does
     * not. So whoever has found it readable, or will not poll it, sets this. */
    bool must_read;
    struct ring_end ring;
    struct staging staging;
    struct queues queues;
    struct pacer pacer;
    struct sender sender;
    struct receiver receiver;
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->state > CONNECTION_ABSENT && connection->state < CONNECTION_CLOSING;
}

/* Whether so many samples of a frame are left to the copy threads. The calling thread then moves
 * only CONNECTION_PROBE_BYTES of them, which tells whether the socket is ready or has failed. */
#define CONNECTION_PROBE_BYTES 4096
#define CONNECTION_LEAST_BULK_BYTES (UINT64_C(256) << 10)
static inline bool connection_is_bulk(const struct connection *connection, uint64_t bytes)
{
    return bytes >= CONNECTION_LEAST_BULK_BYTES && connection->copier->most_threads > 0;
}

/* Release it after a failure too; that does not close the socket. */
int connection_init(struct connection *connection, struct requests *requests, struct copier *copier,
                    request_hook *on_done);
void connection_release(struct connection *connection);

/* Closes its descriptors, with no effect on another process's copies. */
void connection_close_descriptors(struct connection *connection);

/* Starts an absent connection's handshake. A failure becomes its cause. */
int connection_dial(struct connection *connection, struct address *address, unsigned attempt,
                    uint64_t answer_by);

/* Closes the socket, and leaves the requests where they stand. */
void connection_hang_up(struct connection *connection);

/* Makes a TCP socket's last close a reset, which tells the daemon that nobody awaits its replies.
 */
void connection_reset_on_close(struct connection *connection);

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

/* Due before anybody sleeps on the socket. False if there is news that the socket will not show. */
bool connection_arm(struct connection *connection);

/* Whether polling its ring tells of all that it waits for, but for the daemon's death. */
bool connection_polls_ring(const struct connection *connection);

#endif
