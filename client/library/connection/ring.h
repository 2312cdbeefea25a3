/* The client's end of the ring, through which jobs go and successes come with no system call. Each
 * socket gets a new one, since an old daemon may still use its own. The ring's contents are not
 * trusted: the counts that index it are kept here, and each completion must name a job in it. */
#ifndef CLIENT_LIBRARY_CONNECTION_RING_H
#define CLIENT_LIBRARY_CONNECTION_RING_H

#include "client/library/connection/request.h"
#include "protocol/ring.h"

struct ring_end {
    struct ring *shared; /* NULL: none */
    struct ring *polled; /* stays mapped while a thread polls it without the lock */
    int descriptor;      /* until the daemon has answered; else -1 */
    bool is_wanted;      /* the client has made a plan or a stream */
    bool is_open;
    bool owes_wake; /* to the daemon */
    uint32_t submitted, completed, socket_writes;
    uint32_t unanswered;
};

/* All that a thread needs to poll the ring without the lock. */
struct ring_poll {
    const struct ring *shared;
    uint32_t completed, socket_writes;
};

/* Asks the daemon for a ring, if one is wanted and offered and there is none. After any failure
 * jobs go on using the socket. */
void ring_request(struct connection *connection);

/* Leaves the requests where they stand. */
void ring_close(struct ring_end *ring);

/* Sends a queued job whose operands both lie in shared memory. False if it needs the socket. */
bool ring_submit(struct connection *connection, struct request *request);

/* Answers the jobs that have completed. A fault ends the connection. */
int ring_reap(struct connection *connection, struct fault *fault);

bool ring_has_completions(const struct ring_end *ring);

/* Whether the daemon has written to the socket since the last call. */
bool ring_take_socket_news(struct ring_end *ring);

/* Due before anybody sleeps on the socket: asks the daemon to write there at the next completion.
 * False if one has come already. */
bool ring_arm(struct ring_end *ring);

/* For an open ring, and one thread at a time. Only the function between them needs no lock. */
struct ring_poll ring_begin_poll(struct ring_end *ring);
bool ring_poll_has_news(const struct ring_poll *poll);
void ring_end_poll(struct ring_end *ring);

#endif
