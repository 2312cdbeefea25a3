/* Threads that move samples between sockets and memory. Over TCP the kernel's copy is most of a
 * job's cost, and one thread cannot fill a fast link. libuv's pool is no place for it, since
 * closing a client's descriptor can block a thread there. */
#ifndef DAEMON_NET_COPIERS_H
#define DAEMON_NET_COPIERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#define COPIERS_MOST 64
/* Less than this is not worth waking a thread for. */
#define COPIERS_LEAST_BYTES (128 * 1024UL)

struct socket_copy {
    int socket; /* which does not block */
    bool is_send;
    char *memory;
    size_t bytes;
    void (*on_done)(struct socket_copy *copy);

    /* Its outcome. A copy takes at most a few milliseconds, so it may move only a part. */
    size_t moved;
    int error; /* EAGAIN if it gave up waiting, 0 if it did not have to or the input has ended */
    STAILQ_ENTRY(socket_copy) link;
};

struct copiers {
    unsigned most, count, idle;
    void (*notify)(void *context);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    STAILQ_HEAD(socket_copies, socket_copy) waiting, done;
    atomic_bool has_done;
    pthread_t threads[COPIERS_MOST];
};

/* Up to `most` threads are started as they are needed. They call `notify` when a copy is done. */
void copiers_init(struct copiers *copiers, unsigned most, void (*notify)(void *context),
                  void *context);

/* False if there is no thread for it. Otherwise its socket and memory must stay until on_done. */
bool copiers_add(struct copiers *copiers, struct socket_copy *copy);

/* Calls on_done for the copies that have ended. */
void copiers_collect(struct copiers *copiers);

/* Lets all copies end, without their on_done, and takes no more. It may be repeated. */
void copiers_stop(struct copiers *copiers);

#endif
