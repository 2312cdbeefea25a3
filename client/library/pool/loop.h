/* Waiting, with no thread of the library's own. Of the threads that wait on a client, one polls the
 * ring or the sockets and does the I/O for all. Each of the others sleeps on its own condition
 * variable until its wait is over or it must take over the polling. */
#ifndef CLIENT_LIBRARY_POOL_LOOP_H
#define CLIENT_LIBRARY_POOL_LOOP_H

#include "client/library/connection/request.h"

struct pool;
struct waiter;

struct loop {
    int wakeup; /* an eventfd that ends the poll */
    LIST_HEAD(, waiter) waiters;
    struct waiter *poller;
    bool poller_sleeps; /* in the kernel; otherwise it spins, or has the lock */
    uint64_t spin_ns;
    /* The poller's own, so they need no lock. */
    bool was_quick;           /* the last poll was over within `spin_ns` */
    uint64_t contended_until; /* no spinning before then */
};

/* Any thread may test it, under the lock. */
typedef bool loop_condition(const void *argument);

/* The pool closes `wakeup`. */
int loop_open(struct loop *loop, int64_t poll_us);

/* Drives the connections until the condition holds; false if the deadline passes first. Drops the
 * lock while it sleeps. */
bool loop_wait(struct pool *pool, loop_condition *condition, const void *argument,
               uint64_t deadline);

/* The condition that the request `argument` has finished. */
loop_condition loop_request_finished;

/* Queues a request that the call owns, waits for it and returns its result. */
int loop_call(struct request *request);

/* Tells sleeping threads and the descriptor what has changed. Due before the lock drops. */
void loop_publish(struct pool *pool);

#endif
