#include "client/library/loop.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "client/library/client.h"
#include "client/library/clock.h"
#include "client/library/error.h"

struct sleeper {
    LIST_ENTRY(sleeper) link;
    loop_condition *condition;
    const void *argument;
    pthread_cond_t bell; /* unused by the poller */
    bool woken;
};

int loop_open(struct loop *loop)
{
    loop->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return loop->alarm < 0 ? error_from_errno("make an eventfd") : 0;
}

static void wake(struct loop *loop, struct sleeper *sleeper)
{
    if (sleeper->woken)
        return;
    sleeper->woken = true;
    if (sleeper == loop->poller)
        eventfd_write(loop->alarm, 1);
    else
        pthread_cond_signal(&sleeper->bell);
}

void loop_publish(fftd_client *client)
{
    struct loop *loop = &client->loop;
    struct interest interest = connection_interest(client);
    descriptor_update(client, interest);

    /* A thread that wakes will poll, or pass here again as it leaves. */
    bool attended = loop->poller != NULL;
    struct sleeper *sleeper;
    LIST_FOREACH (sleeper, &loop->sleepers, link) {
        if (sleeper->condition(client, sleeper->argument))
            wake(loop, sleeper);
        attended |= sleeper->woken;
    }
    if (!attended && !LIST_EMPTY(&loop->sleepers))
        wake(loop, LIST_FIRST(&loop->sleepers));
    if (loop->poller &&
        (interest.serial != loop->polled.serial || (interest.write && !loop->polled.write) ||
         interest.deadline < loop->polled.deadline))
        wake(loop, loop->poller);
}

static void sleep_polling(fftd_client *client, struct sleeper *self, uint64_t deadline)
{
    struct loop *loop = &client->loop;
    loop->poller = self;
    loop->polled = connection_interest(client);
    struct pollfd watched[] = {
        { .fd = loop->alarm, .events = POLLIN },
        { .fd = client->connection.socket,
          .events = loop->polled.write ? POLLIN | POLLOUT : POLLIN },
    };
    deadline = clock_least(deadline, loop->polled.deadline);
    struct timespec span;
    if (deadline != CLOCK_NEVER) {
        uint64_t now = clock_now();
        span = clock_timespec(deadline > now ? deadline - now : 0);
    }
    loop_publish(client);

    pthread_mutex_unlock(&client->lock);
    /* Whatever ends it, a signal included, the caller looks at everything again. */
    ppoll(watched, 2, deadline == CLOCK_NEVER ? NULL : &span, NULL);
    pthread_mutex_lock(&client->lock);

    loop->poller = NULL;
    eventfd_t rings;
    if (self->woken)
        eventfd_read(loop->alarm, &rings);
}

static void sleep_aside(fftd_client *client, struct sleeper *self, uint64_t deadline)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->bell, &attributes);
    pthread_condattr_destroy(&attributes);
    loop_publish(client);

    struct timespec moment = clock_timespec(deadline);
    if (deadline == CLOCK_NEVER)
        pthread_cond_wait(&self->bell, &client->lock);
    else
        pthread_cond_timedwait(&self->bell, &client->lock, &moment);
    pthread_cond_destroy(&self->bell);
}

bool loop_wait(fftd_client *client, loop_condition *condition, const void *argument,
               uint64_t deadline)
{
    struct loop *loop = &client->loop;
    connection_send(client);
    while (!condition(client, argument)) {
        bool late = deadline != CLOCK_NEVER && clock_now() >= deadline;
        /* A thread out of time reads even beside a poller, so that it leaves nothing readable. */
        if ((!loop->poller || late) && (connection_exchange(client) || condition(client, argument)))
            continue;
        if (late)
            return false;
        struct sleeper self = { .condition = condition, .argument = argument };
        LIST_INSERT_HEAD(&loop->sleepers, &self, link);
        (loop->poller ? sleep_aside : sleep_polling)(client, &self, deadline);
        LIST_REMOVE(&self, link);
    }
    return true;
}

bool loop_request_finished(const fftd_client *client, const void *argument)
{
    (void)client;
    return ((const struct request *)argument)->state == REQUEST_FINISHED;
}

int loop_call(fftd_client *client, struct request *request)
{
    request_queue(client, request);
    loop_wait(client, loop_request_finished, request, CLOCK_NEVER);
    return error_report(&request->fault);
}
