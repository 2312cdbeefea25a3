/* Closes TCP sockets gently. A socket that is closed while input still comes is reset, which
 * destroys the replies that are on their way. */
#ifndef DAEMON_NET_LINGER_H
#define DAEMON_NET_LINGER_H

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct lingering {
    uv_loop_t *loop;
    TAILQ_HEAD(, lingerer) sockets; /* oldest first */
    unsigned count, capacity;
    uint64_t most_input; /* that is discarded for one socket */
};

void lingering_init(struct lingering *lingering, uv_loop_t *loop, unsigned capacity,
                    uint64_t most_input);

/* Takes over a socket that the loop does not watch, and ends its output. It is closed once the peer
 * has closed, or has had everything for a second, or takes nothing for `patience_ms`. */
void lingering_add(struct lingering *lingering, int socket, uint64_t patience_ms);

/* The loop must then run, to free them. */
void lingering_close_all(struct lingering *lingering);

/* For when the loop no longer runs: these discard what input there is, and return whether it has
 * ended. */
bool lingering_discard_all(struct lingering *lingering);
bool linger_discard(int socket);

#endif
