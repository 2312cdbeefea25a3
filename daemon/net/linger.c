#include "daemon/net/linger.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/net/watched.h"

#define CHECK_MS 250
#define SETTLED_MS 1000

struct lingerer {
    struct lingering *owner;
    TAILQ_ENTRY(lingerer) link;
    int socket, undelivered;
    struct watched watched;
    uint64_t discarded, progress_at, patience_ms;
};

/* The count, or -1 once the input has ended. */
static ssize_t discard(int socket)
{
    static char unused[256 * 1024]; /* with MSG_TRUNC, TCP copies nothing */
    ssize_t count = recv(socket, unused, sizeof unused, MSG_TRUNC);
    if (count > 0)
        return count;
    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

bool linger_discard(int socket)
{
    return discard(socket) < 0;
}

static void end(struct lingerer *lingerer)
{
    TAILQ_REMOVE(&lingerer->owner->sockets, lingerer, link);
    lingerer->owner->count--;
    watched_close(&lingerer->watched);
    close(lingerer->socket);
}

static void on_input(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct lingerer *lingerer = poll->data;
    ssize_t count = status < 0 ? -1 : discard(lingerer->socket);
    if (count > 0)
        lingerer->discarded += (uint64_t)count;
    if (count < 0 || lingerer->discarded > lingerer->owner->most_input)
        end(lingerer);
}

static void on_check(uv_timer_t *timer)
{
    struct lingerer *lingerer = timer->data;
    uint64_t now = uv_now(timer->loop);
    int undelivered = 0;
    ioctl(lingerer->socket, SIOCOUTQ, &undelivered);
    if (undelivered != lingerer->undelivered)
        lingerer->progress_at = now;
    lingerer->undelivered = undelivered;
    if (now - lingerer->progress_at >= (undelivered ? lingerer->patience_ms : SETTLED_MS))
        end(lingerer);
}

void lingering_init(struct lingering *lingering, uv_loop_t *loop, unsigned capacity,
                    uint64_t most_input)
{
    *lingering = (struct lingering){ .loop = loop, .capacity = capacity, .most_input = most_input };
    TAILQ_INIT(&lingering->sockets);
}

void lingering_add(struct lingering *lingering, int socket, uint64_t patience_ms)
{
    if (lingering->count == lingering->capacity)
        end(TAILQ_FIRST(&lingering->sockets));
    struct lingerer *lingerer = calloc(1, sizeof *lingerer);
    if (!lingerer || shutdown(socket, SHUT_WR) != 0 ||
        !watched_open(&lingerer->watched, lingering->loop, socket, lingerer)) {
        free(lingerer);
        close(socket);
        return;
    }
    lingerer->owner = lingering;
    lingerer->socket = socket;
    lingerer->patience_ms = patience_ms;
    lingerer->progress_at = uv_now(lingering->loop);
    TAILQ_INSERT_TAIL(&lingering->sockets, lingerer, link);
    lingering->count++;
    uv_poll_start(&lingerer->watched.poll, UV_READABLE, on_input);
    uv_timer_start(&lingerer->watched.timer, on_check, CHECK_MS, CHECK_MS);
}

void lingering_close_all(struct lingering *lingering)
{
    while (!TAILQ_EMPTY(&lingering->sockets))
        end(TAILQ_FIRST(&lingering->sockets));
}

bool lingering_discard_all(struct lingering *lingering)
{
    bool have_ended = true;
    for (struct lingerer *lingerer = TAILQ_FIRST(&lingering->sockets); lingerer;
         lingerer = TAILQ_NEXT(lingerer, link))
        have_ended &= linger_discard(lingerer->socket);
    return have_ended;
}
