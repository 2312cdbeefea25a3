/* Descriptors that a peer chose. Closing one can block, so the loop never does. */
#ifndef DAEMON_NET_DESCRIPTORS_H
#define DAEMON_NET_DESCRIPTORS_H

#include <stdbool.h>
#include <sys/socket.h>
#include <uv.h>

#define DESCRIPTORS_PENDING 16

/* Those that came ahead of their requests, oldest first. */
struct descriptors {
    int pending[DESCRIPTORS_PENDING];
    unsigned count;
};

/* Like recv(), keeping the descriptors that come along. Fails with ETOOMANYREFS once there are too
 * many, or one was lost on the way. */
ssize_t descriptors_receive(struct descriptors *descriptors, uv_loop_t *loop, int socket,
                            void *target, size_t capacity);

/* The last quarter of the limit on open files is kept for descriptors that are used at once, so
 * that no flood costs a connected client its buffers. These say whether one of those pending lies
 * in it, and whether the next to be opened would; `any` is an open descriptor. */
bool descriptors_hold_reserve(const struct descriptors *descriptors);
bool descriptors_are_short(int any);

/* -1 if there is none. */
int descriptors_take(struct descriptors *descriptors);
void descriptors_discard_all(struct descriptors *descriptors, uv_loop_t *loop);

void descriptor_discard(uv_loop_t *loop, int descriptor);

/* Closes a client's socket, whose unread input may hold descriptors. */
void descriptor_hang_up(uv_loop_t *loop, int socket);

#endif
