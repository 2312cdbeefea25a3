#include "daemon/net/copiers.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "protocol/common/clock.h"
#include "protocol/thread.h"

/* After this long another connection gets the thread. */
#define TURN_NS (2 * NS_PER_MS)
/* A peer that keeps up is ready again sooner than the loop could hand its socket back. */
#define PEER_WAIT_NS (200 * NS_PER_US)

static bool await_peer(const struct socket_copy *copy)
{
    struct pollfd socket = { .fd = copy->socket, .events = copy->is_send ? POLLOUT : POLLIN };
    return ppoll(&socket, 1, &(struct timespec){ .tv_nsec = PEER_WAIT_NS }, NULL) > 0;
}

static void carry_out(struct socket_copy *copy)
{
    uint64_t end = clock_ns() + TURN_NS;
    do {
        char *rest = copy->memory + copy->moved;
        size_t left = copy->bytes - copy->moved;
        ssize_t count = copy->is_send ? send(copy->socket, rest, left, MSG_NOSIGNAL)
                                      : recv(copy->socket, rest, left, 0);
        copy->error = count < 0 ? errno : 0;
        if (count > 0)
            copy->moved += (size_t)count;
        else if (copy->error != EAGAIN || !await_peer(copy))
            return;
    } while (copy->moved < copy->bytes && clock_ns() < end);
}

static void *run(void *context)
{
    struct copiers *copiers = context;
    pthread_mutex_lock(&copiers->lock);
    while (copiers->most > 0 || !STAILQ_EMPTY(&copiers->waiting)) {
        struct socket_copy *copy = STAILQ_FIRST(&copiers->waiting);
        if (!copy) {
            copiers->idle++;
            pthread_cond_wait(&copiers->has_work, &copiers->lock);
            copiers->idle--;
            continue;
        }
        STAILQ_REMOVE_HEAD(&copiers->waiting, link);
        pthread_mutex_unlock(&copiers->lock);
        carry_out(copy);
        pthread_mutex_lock(&copiers->lock);
        STAILQ_INSERT_TAIL(&copiers->done, copy, link);
        copiers->has_done = true;
        copiers->notify(copiers->context);
    }
    pthread_mutex_unlock(&copiers->lock);
    return NULL;
}

void copiers_init(struct copiers *copiers, unsigned most, void (*notify)(void *context),
                  void *context)
{
    *copiers = (struct copiers){ .most = most,
                                 .notify = notify,
                                 .context = context,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .has_work = PTHREAD_COND_INITIALIZER };
    STAILQ_INIT(&copiers->waiting);
    STAILQ_INIT(&copiers->done);
}

bool copiers_add(struct copiers *copiers, struct socket_copy *copy)
{
    struct fault fault;
    copy->moved = 0;
    pthread_mutex_lock(&copiers->lock);
    bool is_short = copiers->idle == 0 || !STAILQ_EMPTY(&copiers->waiting);
    if (is_short && copiers->count < copiers->most &&
        !thread_start(&copiers->threads[copiers->count], "fftd-copier", run, copiers, &fault))
        copiers->count++;
    if (copiers->count > 0)
        STAILQ_INSERT_TAIL(&copiers->waiting, copy, link);
    pthread_mutex_unlock(&copiers->lock);
    pthread_cond_signal(&copiers->has_work);
    return copiers->count > 0;
}

void copiers_collect(struct copiers *copiers)
{
    struct socket_copies done = STAILQ_HEAD_INITIALIZER(done);
    if (!copiers->has_done)
        return;
    pthread_mutex_lock(&copiers->lock);
    STAILQ_CONCAT(&done, &copiers->done);
    copiers->has_done = false;
    pthread_mutex_unlock(&copiers->lock);
    for (struct socket_copy *copy; (copy = STAILQ_FIRST(&done));) {
        STAILQ_REMOVE_HEAD(&done, link);
        copy->on_done(copy);
    }
}

void copiers_stop(struct copiers *copiers)
{
    pthread_mutex_lock(&copiers->lock);
    copiers->most = 0;
    pthread_cond_broadcast(&copiers->has_work);
    pthread_mutex_unlock(&copiers->lock);
    while (copiers->count > 0)
        pthread_join(copiers->threads[--copiers->count], NULL);
}
