#include "daemon/net/watched.h"

#include <stdlib.h>

#include "protocol/common/macros.h"

bool watched_open(struct watched *watched, uv_loop_t *loop, int socket, void *owner)
{
    if (uv_poll_init(loop, &watched->poll, socket) != 0)
        return false;
    uv_timer_init(loop, &watched->timer);
    watched->poll.data = watched->timer.data = owner;
    return true;
}

static void free_owner(uv_handle_t *timer)
{
    free(timer->data);
}

static void close_timer(uv_handle_t *poll)
{
    uv_close((uv_handle_t *)&CONTAINER_OF(poll, struct watched, poll)->timer, free_owner);
}

void watched_close(struct watched *watched)
{
    uv_timer_stop(&watched->timer);
    uv_close((uv_handle_t *)&watched->poll, close_timer);
}
