#include "client/library/descriptor.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/library/client.h"
#include "client/library/clock.h"
#include "client/library/error.h"

void descriptor_init(struct descriptor *descriptor)
{
    *descriptor = (struct descriptor){
        .epoll = -1, .outcomes = -1, .timer = -1, .shown = { .read = true, .deadline = CLOCK_NEVER }
    };
}

void descriptor_close(struct descriptor *descriptor)
{
    const int parts[] = { descriptor->epoll, descriptor->outcomes, descriptor->timer };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i] >= 0)
            close(parts[i]);
    descriptor_init(descriptor);
}

static bool watch(const struct descriptor *descriptor, int member)
{
    struct epoll_event event = { .events = EPOLLIN };
    return member >= 0 && epoll_ctl(descriptor->epoll, EPOLL_CTL_ADD, member, &event) == 0;
}

static bool create_parts(struct descriptor *descriptor, int peer)
{
    descriptor->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (descriptor->epoll < 0)
        return false;
    descriptor->outcomes = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!watch(descriptor, descriptor->outcomes))
        return false;
    descriptor->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return watch(descriptor, descriptor->timer) && watch(descriptor, peer);
}

/* None of these calls allocates, so none can fail. */
void descriptor_update(fftd_client *client, struct interest interest)
{
    struct descriptor *descriptor = &client->descriptor;
    if (descriptor->epoll < 0)
        return;
    if (interest.read != descriptor->shown.read || interest.write != descriptor->shown.write) {
        struct epoll_event event = { .events = interest.write ? EPOLLIN | EPOLLOUT : EPOLLIN };
        epoll_ctl(descriptor->epoll, interest.read ? EPOLL_CTL_MOD : EPOLL_CTL_DEL,
                  client->connection.socket, &event);
    }
    if (interest.deadline != descriptor->shown.deadline) {
        /* Setting a timer also forgets that it has expired. */
        struct itimerspec setting = { 0 };
        if (interest.deadline != CLOCK_NEVER)
            setting.it_value = clock_timespec(interest.deadline);
        timerfd_settime(descriptor->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    }
    descriptor->shown = interest;

    bool has_outcome = !TAILQ_EMPTY(&client->requests.finished);
    eventfd_t count;
    if (has_outcome && !descriptor->shows_outcome)
        eventfd_write(descriptor->outcomes, 1);
    else if (!has_outcome && descriptor->shows_outcome)
        eventfd_read(descriptor->outcomes, &count);
    descriptor->shows_outcome = has_outcome;
}

int fftd_descriptor(fftd_client *client, int *descriptor)
{
    if (!descriptor)
        return error_null("descriptor");
    *descriptor = -1;
    int code = client_enter(client);
    if (code)
        return code;
    struct descriptor *own = &client->descriptor;
    if (own->epoll < 0 && !create_parts(own, client->connection.socket)) {
        code = error_from_errno("make the descriptor");
        descriptor_close(own);
    }
    *descriptor = own->epoll;
    client_leave(client);
    return code;
}
