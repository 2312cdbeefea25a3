/* Descriptors that a peer chose. Closing one can block, so the loop never does. */
#ifndef DAEMON_DESCRIPTORS_H
#define DAEMON_DESCRIPTORS_H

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

/* -1 if there is none. */
int descriptors_take(struct descriptors *descriptors);
void descriptors_discard_all(struct descriptors *descriptors, uv_loop_t *loop);

void descriptor_discard(uv_loop_t *loop, int descriptor);

/* Closes a client's socket, whose unread input may hold descriptors. */
void descriptor_hang_up(uv_loop_t *loop, int socket);

#endif
