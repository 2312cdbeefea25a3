#include "client/library/pool/loop.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "client/include/fftd.h"
#include "client/library/error.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/pool.h"
#include "protocol/common/clock.h"
#include "protocol/common/cores.h"
#include "protocol/common/sizes.h"

#define DEFAULT_POLL_US 100
#define MAX_POLL_US 10000
/* A spin that stands still this long has lost its core to another thread, which needs it more. */
#define PREEMPTED_NS (500 * NS_PER_US)
#define CONTENDED_NS NS_PER_S

struct waiter {
    LIST_ENTRY(waiter) link;
    loop_condition *condition;
    const void *argument;
    pthread_cond_t wakeup; /* unused by the poller */
    bool woken;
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
    if (waiter == loop->poller)
        eventfd_write(loop->wakeup, 1);
    else
        pthread_cond_signal(&waiter->wakeup);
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
    descriptor_update(pool);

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
    if (loop->poller && poll_is_outdated(pool))
        wake(loop, loop->poller);
}

/* True if there is something to look at. */
static bool spin(struct loop *loop, struct pollfd *watched, nfds_t count, uint64_t until)
{
    bool is_ready = false;
    for (uint64_t now = clock_ns(); !is_ready && now < until;) {
        is_ready = poll(watched, count, 0) != 0;
        uint64_t before = now;
        now = clock_ns();
        if (now - before > PREEMPTED_NS)
            loop->contended_until = now + CONTENDED_NS;
    }
    return is_ready;
}

/* Whatever ends it, a signal included, the caller looks at everything again. */
static void poll_until(struct loop *loop, struct pollfd *watched, nfds_t count, uint64_t deadline)
{
    uint64_t start = clock_ns(), soon = start + loop->spin_ns;
    bool may_spin = loop->was_quick && start >= loop->contended_until;
    if (!may_spin || !spin(loop, watched, count, smaller(soon, deadline))) {
        struct timespec span = clock_timespec(excess(deadline, clock_ns()));
        ppoll(watched, count, deadline == CLOCK_NEVER ? NULL : &span, NULL);
    }
    loop->was_quick = clock_ns() < soon;
}

static void sleep_as_poller(struct pool *pool, struct waiter *self, uint64_t deadline)
{
    struct loop *loop = &pool->loop;
    loop->poller = self;
    struct pollfd watched[1 + POOL_MAX_CONNECTIONS];
    nfds_t count = 0;
    watched[count++] = (struct pollfd){ .fd = loop->wakeup, .events = POLLIN };
    POOL_FOR_EACH (member, pool) {
        member->polled = recovery_interest(member);
        watched[count++] =
            (struct pollfd){ .fd = member->connection.socket,
                             .events = member->polled.write ? POLLIN | POLLOUT : POLLIN };
        deadline = smaller(deadline, member->polled.deadline);
    }
    loop_publish(pool);

    pthread_mutex_unlock(&pool->lock);
    poll_until(loop, watched, count, deadline);
    pthread_mutex_lock(&pool->lock);

    loop->poller = NULL;
    eventfd_t count_read;
    if (self->woken)
        eventfd_read(loop->wakeup, &count_read);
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
