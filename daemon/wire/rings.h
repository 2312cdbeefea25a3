/* The daemon's end of a connection's ring: a second way in for jobs, and out for their successes.
 *
 *     ASLEEP --- `wake`, or a job's success --> AWAKE --- the outbox is full --> PAUSED
 *            <-- idle for the poll time -------       <-- it has room again ----
 *
 * Only rings that are awake are polled. docs/protocol.md gives the client's side. */
#ifndef DAEMON_WIRE_RINGS_H
#define DAEMON_WIRE_RINGS_H

#include "daemon/session/session.h"
#include "protocol/ring.h"

struct connection;
struct wire;

enum ring_state { RING_ASLEEP, RING_AWAKE, RING_PAUSED };

/* A zeroed one is that of a connection with no ring, for which the calls below do nothing. */
struct ring_end {
    struct ring *shared;
    uint32_t taken, completed, published, socket_writes; /* the client could change its copies */
    enum ring_state state;
    TAILQ_ENTRY(connection) link; /* while it is awake */
    bool was_busy;                /* since the last sweep */
    uint64_t busy_at;
};

/* The requests `ring` and `wake`. */
void ring_open(struct connection *connection, struct request *request);
void ring_serve_wake(struct connection *connection);

/* After the socket was closed. */
void ring_close(struct connection *connection);

/* Serves all that is published, whatever credit is left. What was just read from the socket then
 * comes after the entries that the client published before it wrote that. */
void ring_catch_up(struct connection *connection);

/* The call `complete` of struct transport. The client sees it after ring_settle(). */
void ring_complete(struct session *session, uint64_t id);

/* Publishes the completions, perhaps adding a wake-up to the outbox, and resumes a paused ring. */
void ring_settle(struct connection *connection);

/* Tells a client that polls its ring to read the socket. */
void ring_note_socket_write(struct connection *connection);

/* Serves the rings that are awake, each within its credit, and puts to sleep those that have been
 * idle for `poll_ns`. With 0, any that stays awake has only run out of credit. */
void rings_sweep(struct wire *wire, uint64_t now, uint64_t poll_ns);

#endif
