/* The loop's watch on a socket: a poll and a timer, which are opened and closed together. */
#ifndef DAEMON_NET_WATCHED_H
#define DAEMON_NET_WATCHED_H

#include <stdbool.h>
#include <uv.h>

struct watched {
    uv_poll_t poll;
    uv_timer_t timer;
};

/* `owner` is the block from malloc() that holds it, and becomes both handles' `data`. After a
 * failure there is nothing to close. */
bool watched_open(struct watched *watched, uv_loop_t *loop, int socket, void *owner);

/* No callback follows. The owner lasts until the end of the loop's turn, and is freed later. The
 * socket stays open. */
void watched_close(struct watched *watched);

#endif
