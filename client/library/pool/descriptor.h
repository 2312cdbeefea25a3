/* The descriptor of fftd_descriptor(): an epoll set that is readable while fftd_wait() has work. */
#ifndef CLIENT_LIBRARY_POOL_DESCRIPTOR_H
#define CLIENT_LIBRARY_POOL_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

struct member;
struct pool;

struct descriptor {
    int epoll;    /* -1 until it is asked for, as are the next two */
    int outcomes; /* an eventfd, readable while one can be taken */
    int timer;
    bool shows_outcome;
    uint64_t deadline; /* of the timer */
};

void descriptor_init(struct descriptor *descriptor);

/* Does nothing if it is open already. */
int descriptor_open(struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);

/* Due before the socket is closed. */
void descriptor_forget_socket(struct member *member);

/* For an open one. It makes a system call only for what has changed. `has_completion`: a ring has
 * one that its socket will not show. */
void descriptor_update(struct pool *pool, bool has_completion);

#endif
