#include "client/library/pool/loop.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "client/include/fftd.h"
#include "client/library/error.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/pool.h"
#include "client/library/spin.h"
#include "protocol/common/clock.h"
#include "protocol/common/cores.h"
#include "protocol/common/sizes.h"

#define DEFAULT_POLL_US 100
#define MAX_POLL_US 10000
/* A spin that stands still this long has lost its core to another thread, which needs it more. */
#define PREEMPTED_NS (500 * NS_PER_US)
#define CONTENDED_NS NS_PER_S
/* Long enough for a thread that sleeps on the lock to wake and take it. */
#define GIVE_WAY_NS (20 * NS_PER_US)

struct waiter {
    LIST_ENTRY(waiter) link;
    loop_condition *condition;
    const void *argument;
    pthread_cond_t wakeup; /* unused by the poller */
    _Atomic bool woken;
};

int loop_open(struct loop *loop, int64_t poll_us)
{
    if (poll_us < FFTD_NO_POLL || poll_us > MAX_POLL_US)
        return fault_set(error_latest(), FAULT_INVALID,
                         "poll_us: %" PRId64 " is neither 0 to %d nor FFTD_NO_POLL", poll_us,
                         MAX_POLL_US);
    if (poll_us == 0 && cores_allow_polling())
        poll_us = DEFAULT_POLL_US;
    loop->spin_ns = poll_us > 0 ? (uint64_t)poll_us * NS_PER_US : 0;
    loop->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return loop->wakeup < 0 ? error_from_errno("make an eventfd") : 0;
}

static void wake(struct loop *loop, struct waiter *waiter)
{
    if (waiter->woken)
        return;
    waiter->woken = true;
    if (waiter != loop->poller)
        pthread_cond_signal(&waiter->wakeup);
    else if (loop->poller_sleeps)
        eventfd_write(loop->wakeup, 1);
}

static bool poll_is_outdated(struct pool *pool)
{
    POOL_FOR_EACH (member, pool) {
        struct interest now = recovery_interest(member), polled = member->polled;
        if (now.serial != polled.serial || (now.write && !polled.write) ||
            now.deadline < polled.deadline)
            return true;
    }
    return false;
}

/* Three kinds of thread need waking: a waiter whose condition now holds; some waiter, if none is
 * left to poll; and the poller, if it watches too little or would sleep too long. */
void loop_publish(struct pool *pool)
{
    struct loop *loop = &pool->loop;
    if (pool->descriptor.epoll >= 0)
        descriptor_update(pool, !pool_arm(pool));

    /* A thread that wakes will poll, or pass here again as it leaves. */
    bool has_poller = loop->poller != NULL;
    struct waiter *waiter;
    LIST_FOREACH (waiter, &loop->waiters, link) {
        if (waiter->condition(waiter->argument))
            wake(loop, waiter);
        has_poller |= waiter->woken;
    }
    if (!has_poller && !LIST_EMPTY(&loop->waiters))
        wake(loop, LIST_FIRST(&loop->waiters));
    /* This thread may have read the wake-up that the daemon sent for the poller. */
    if (loop->poller && (poll_is_outdated(pool) || (loop->poller_sleeps && !pool_arm(pool))))
        wake(loop, loop->poller);
}

/* The poller's descriptors: a socket for each member, and then the wake-up. */
struct watched {
    struct pollfd parts[POOL_MAX_CONNECTIONS + 1];
    uint64_t deadline;
};

static void watch(struct pool *pool, struct watched *watched, uint64_t deadline)
{
    watched->deadline = deadline;
    POOL_FOR_EACH (member, pool) {
        member->polled = recovery_interest(member);
        watched->parts[member->index] =
            (struct pollfd){ .fd = member->connection.socket,
                             .events = member->polled.write ? POLLIN | POLLOUT : POLLIN };
        watched->deadline = smaller(watched->deadline, member->polled.deadline);
    }
    watched->parts[pool->size] = (struct pollfd){ .fd = pool->loop.wakeup, .events = POLLIN };
}

/* Polls the ring if there is one, and else the sockets. True if there is something to look at. */
static bool spin(struct pool *pool, struct watched *watched, uint64_t now, uint64_t until)
{
    struct loop *loop = &pool->loop;
    const struct waiter *self = loop->poller;
    struct connection *first = &pool->members->connection; /* with a ring it is the only one */
    struct ring_poll ring = { 0 };
    if (connection_polls_ring(first))
        ring = ring_begin_poll(&first->ring);
    pthread_mutex_unlock(&pool->lock);
    bool is_ready = false;
    while (now < until) {
        is_ready = self->woken || (ring.shared ? ring_poll_has_news(&ring)
                                               : poll(watched->parts, pool->size, 0) != 0);
        if (is_ready)
            break;
        spin_pause();
        uint64_t before = now;
        now = clock_ns();
        if (now - before > PREEMPTED_NS)
            loop->contended_until = now + CONTENDED_NS;
    }
    pthread_mutex_lock(&pool->lock);
    ring_end_poll(&first->ring);
    return is_ready;
}

/* Whatever ends it, a signal included, the caller looks at everything again. */
static void block(struct pool *pool, struct watched *watched)
{
    struct loop *loop = &pool->loop;
    if (loop->poller->woken || !pool_arm(pool))
        return;
    loop->poller_sleeps = true;
    pthread_mutex_unlock(&pool->lock);
    struct timespec span = clock_timespec(excess(watched->deadline, clock_ns()));
    ppoll(watched->parts, pool->size + 1, watched->deadline == CLOCK_NEVER ? NULL : &span, NULL);
    pthread_mutex_lock(&pool->lock);
    loop->poller_sleeps = false;
    eventfd_t count;
    if (loop->poller->woken)
        eventfd_read(loop->wakeup, &count);
}

/* A poller that always has samples to copy never sleeps, and a mutex is not fair. */
static void give_way(struct pool *pool)
{
    bool is_wanted = pool->contenders > 0;
    const struct waiter *waiter;
    LIST_FOREACH (waiter, &pool->loop.waiters, link)
        is_wanted |= waiter->woken && waiter != pool->loop.poller;
    pthread_mutex_unlock(&pool->lock);
    if (is_wanted)
        nanosleep(&(struct timespec){ .tv_nsec = GIVE_WAY_NS }, NULL);
    pthread_mutex_lock(&pool->lock);
}

static void sleep_as_poller(struct pool *pool, struct waiter *self, uint64_t deadline)
{
    struct loop *loop = &pool->loop;
    struct watched watched;
    loop->poller = self;
    watch(pool, &watched, deadline);
    loop_publish(pool);

    uint64_t start = clock_ns(), soon = start + loop->spin_ns;
    bool may_spin = loop->was_quick && start >= loop->contended_until;
    if (watched.deadline <= start) {
        give_way(pool);
    } else if (!may_spin || !spin(pool, &watched, start, smaller(soon, watched.deadline))) {
        block(pool, &watched);
        loop->was_quick = clock_ns() < soon;
    }
    loop->poller = NULL;
    POOL_FOR_EACH (member, pool)
        member->connection.must_read |= (watched.parts[member->index].revents & ~POLLOUT) != 0;
}

static void sleep_as_follower(struct pool *pool, struct waiter *self, uint64_t deadline)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wakeup, &attributes);
    pthread_condattr_destroy(&attributes);
    loop_publish(pool);

    struct timespec moment = clock_timespec(deadline);
    if (deadline == CLOCK_NEVER)
        pthread_cond_wait(&self->wakeup, &pool->lock);
    else
        pthread_cond_timedwait(&self->wakeup, &pool->lock, &moment);
    pthread_cond_destroy(&self->wakeup);
}

bool loop_wait(struct pool *pool, loop_condition *condition, const void *argument,
               uint64_t deadline)
{
    struct loop *loop = &pool->loop;
    pool_send(pool);
    while (!condition(argument)) {
        bool late = deadline != CLOCK_NEVER && clock_ns() >= deadline;
        /* A thread out of time reads even beside a poller, so that it leaves nothing readable. */
        if (late)
            POOL_FOR_EACH (member, pool)
                member->connection.must_read = true;
        if ((!loop->poller || late) && (pool_exchange(pool) || condition(argument)))
            continue;
        if (late)
            return false;
        struct waiter self = { .condition = condition, .argument = argument };
        LIST_INSERT_HEAD(&loop->waiters, &self, link);
        (loop->poller ? sleep_as_follower : sleep_as_poller)(pool, &self, deadline);
        LIST_REMOVE(&self, link);
    }
    return true;
}

bool loop_request_finished(const void *argument)
{
    return ((const struct request *)argument)->state == REQUEST_FINISHED;
}

int loop_call(struct request *request)
{
    dispatch_queue(request);
    loop_wait(member_of(request->connection)->pool, loop_request_finished, request, CLOCK_NEVER);
    return error_report(&request->fault);
}
