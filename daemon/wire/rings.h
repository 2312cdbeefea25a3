/* The daemon's end of a connection's ring: a second way in for jobs, and out for their successes.
 *
 *     ASLEEP --- `wake`, or a job's success --> AWAKE --- the outbox is full --> PAUSED
 *            <-- idle for the poll time -------       <-- it has room again ----
 *                                               | ^
 *                       a streak of small jobs  v |  anything else, or nothing for the poll time
 *                                              LEASED
 *
 * The loop polls the rings that are awake, and a worker those that are leased. docs/protocol.md
 * gives the client's side. */
#ifndef DAEMON_WIRE_RINGS_H
#define DAEMON_WIRE_RINGS_H

#include "daemon/wire/ring_lease.h"

struct connection;
struct wire;

enum ring_state { RING_ASLEEP, RING_AWAKE, RING_PAUSED, RING_LEASED };

/* A zeroed one is that of a connection with no ring, for which the calls below do nothing. */
struct ring_end {
    struct ring_cursor cursor;
    uint32_t socket_writes;
    struct ring_streak streak;
    struct ring_lease *lease; /* while it is leased */
    bool defers_input;        /* the socket is to be read once that has ended */
    enum ring_state state;
    TAILQ_ENTRY(connection) link; /* while it is awake or leased */
    bool was_busy;                /* since the last sweep */
    uint64_t busy_at;
};

/* The requests `ring` and `wake`. */
void ring_open(struct connection *connection, struct request *request);
void ring_serve_wake(struct connection *connection);

/* After the socket was closed. */
void ring_close(struct connection *connection);

/* For before the socket is read. If it returns false, the connection takes no input until its lease
 * has ended. */
bool ring_allows_input(struct connection *connection);

/* Serves all that is published, whatever credit is left. What was just read from the socket then
 * comes after the entries that the client published before it wrote that. */
void ring_catch_up(struct connection *connection);

/* The call `complete` of struct transport. The client sees it after ring_settle(). */
void ring_complete(struct session *session, uint64_t id);

/* Publishes the completions, perhaps adding a wake-up to the outbox. Resumes a paused ring, and
 * recalls or closes a lease. */
void ring_settle(struct connection *connection);

/* Tells a client that polls its ring to read the socket. */
void ring_note_socket_write(struct connection *connection);

/* For when the loop is notified: workers may have left it clients to wake. */
void rings_collect(struct wire *wire);

/* Serves the rings that are awake, each within its credit, and puts to sleep those that have been
 * idle for `poll_ns`. With 0, any that stays awake has only run out of credit. */
void rings_sweep(struct wire *wire, uint64_t now, uint64_t poll_ns);

#endif
