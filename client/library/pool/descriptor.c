#include "client/library/pool/descriptor.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/library/calls/client.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define WATCH_AGAIN_NS (10 * NS_PER_MS)

void descriptor_init(struct descriptor *descriptor)
{
    *descriptor =
        (struct descriptor){ .epoll = -1, .outcomes = -1, .timer = -1, .deadline = CLOCK_NEVER };
}

void descriptor_close(struct descriptor *descriptor)
{
    const int parts[] = { descriptor->epoll, descriptor->outcomes, descriptor->timer };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] >= 0)
            close(parts[i]);
    descriptor_init(descriptor);
}

static bool watch(const struct descriptor *descriptor, int member)
{
    struct epoll_event event = { .events = EPOLLIN };
    return member >= 0 && epoll_ctl(descriptor->epoll, EPOLL_CTL_ADD, member, &event) == 0;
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

void descriptor_forget_socket(struct connection *connection)
{
    if (connection->shown.serial)
        epoll_ctl(connection->client->descriptor.epoll, EPOLL_CTL_DEL, connection->socket, NULL);
    connection->shown.serial = 0;
}

static bool watch_socket(const struct connection *connection, struct interest interest)
{
    const struct interest *shown = &connection->shown;
    if (!interest.serial || (shown->serial && interest.write == shown->write))
        return true;
    struct epoll_event event = { .events = interest.write ? EPOLLIN | EPOLLOUT : EPOLLIN };
    return epoll_ctl(connection->client->descriptor.epoll,
                     shown->serial ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, connection->socket,
                     &event) == 0;
}

void descriptor_update(fftd_client *client)
{
    struct descriptor *descriptor = &client->descriptor;
    if (descriptor->epoll < 0)
        return;
    uint64_t deadline = CLOCK_NEVER;
    CLIENT_FOR_EACH_CONNECTION (connection, client) {
        struct interest interest = connection_interest(connection);
        /* Only adding a socket allocates, and so can fail. The timer then stands in for it. */
        if (!watch_socket(connection, interest))
            interest = (struct interest){ .deadline = clock_ns() + WATCH_AGAIN_NS };
        connection->shown = interest;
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
    if (own->epoll < 0 && !create_parts(own)) {
        code = error_from_errno("make the descriptor");
        descriptor_close(own);
    }
    *descriptor = own->epoll;
    client_leave(client);
    return code;
}
