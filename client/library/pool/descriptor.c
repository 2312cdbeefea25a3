#include "client/library/pool/descriptor.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/library/close.h"
#include "client/library/error.h"
#include "client/library/pool/pool.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define WATCH_AGAIN_NS (10 * NS_PER_MS)

void descriptor_init(struct descriptor *descriptor)
{
    *descriptor =
        (struct descriptor){ .epoll = -1, .outcomes = -1, .timer = -1, .deadline = CLOCK_NEVER };
}

void descriptor_close(struct descriptor *descriptor)
{
    close_once(&descriptor->epoll);
    close_once(&descriptor->outcomes);
    close_once(&descriptor->timer);
    descriptor_init(descriptor);
}

static bool watch(const struct descriptor *descriptor, int part)
{
    struct epoll_event event = { .events = EPOLLIN };
    return part >= 0 && epoll_ctl(descriptor->epoll, EPOLL_CTL_ADD, part, &event) == 0;
}

static bool create_parts(struct descriptor *descriptor)
{
    descriptor->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (descriptor->epoll < 0)
        return false;
    descriptor->outcomes = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!watch(descriptor, descriptor->outcomes))
        return false;
    descriptor->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return watch(descriptor, descriptor->timer);
}

int descriptor_open(struct descriptor *descriptor)
{
    if (descriptor->epoll >= 0 || create_parts(descriptor))
        return 0;
    int code = error_from_errno("make the descriptor");
    descriptor_close(descriptor);
    return code;
}

void descriptor_forget_socket(struct member *member)
{
    if (member->shown.serial)
        epoll_ctl(member->pool->descriptor.epoll, EPOLL_CTL_DEL, member->connection.socket, NULL);
    member->shown.serial = 0;
}

static bool watch_socket(const struct member *member, struct interest interest)
{
    const struct interest *shown = &member->shown;
    if (!interest.serial || (shown->serial && interest.write == shown->write))
        return true;
    struct epoll_event event = { .events = interest.write ? EPOLLIN | EPOLLOUT : EPOLLIN };
    return epoll_ctl(member->pool->descriptor.epoll, shown->serial ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
                     member->connection.socket, &event) == 0;
}

void descriptor_update(struct pool *pool, bool has_completion)
{
    struct descriptor *descriptor = &pool->descriptor;
    uint64_t deadline = CLOCK_NEVER;
    POOL_FOR_EACH (member, pool) {
        struct interest interest = recovery_interest(member);
        /* Only adding a socket allocates, and so can fail. The timer then stands in for it. */
        if (!watch_socket(member, interest))
            interest = (struct interest){ .deadline = clock_ns() + WATCH_AGAIN_NS };
        member->shown = interest;
        deadline = smaller(deadline, interest.deadline);
    }
    if (deadline != descriptor->deadline) {
        /* Setting a timer also forgets that it has expired. */
        struct itimerspec setting = { 0 };
        if (deadline != CLOCK_NEVER)
            setting.it_value = clock_timespec(deadline);
        timerfd_settime(descriptor->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    }
    descriptor->deadline = deadline;

    /* A completion is written even if an outcome is shown, to give edge triggers their edge. */
    bool has_outcome = has_completion || !TAILQ_EMPTY(&pool->requests.finished);
    eventfd_t count;
    if (has_completion || (has_outcome && !descriptor->shows_outcome))
        eventfd_write(descriptor->outcomes, 1);
    else if (!has_outcome && descriptor->shows_outcome)
        eventfd_read(descriptor->outcomes, &count);
    descriptor->shows_outcome = has_outcome;
}
