#include "daemon/listener.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/log.h"

#define ACCEPTS_AT_ONCE 32
#define PAUSE_MS 100
#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static int refuse(const char *path, const char *cause, struct fault *fault)
{
    return fault_set(fault, FAULT_FAILED, "cannot listen on the socket %s: %s", path, cause);
}

static int make_way(const struct sockaddr_un *address, struct fault *fault)
{
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file) != 0) {
        struct sockaddr_un copy = *address;
        mkdir(dirname(copy.sun_path), 0755);
        return 0;
    }
    if (!S_ISSOCK(file.st_mode))
        return refuse(path, "another kind of file has that name", fault);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (probe < 0)
        return refuse(path, strerror(errno), fault);
    int error = connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    close(probe);
    if (error == 0 || error == EAGAIN)
        return refuse(path, "a daemon is listening there already", fault);
    if (error != ECONNREFUSED)
        return refuse(path, strerror(error), fault);
    return unlink(path) ? refuse(path, strerror(errno), fault) : 0;
}

int listener_open_path(struct listener *listener, const char *path, struct fault *fault)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (strlen(path) >= sizeof address.sun_path)
        return fault_set(fault, FAULT_INVALID, "socket: the path is longer than %zu bytes",
                         sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));
    if (make_way(&address, fault))
        return fault->code;
    listener->socket = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    listener->is_open = listener->socket >= 0;
    struct stat file;
    if (!listener->is_open ||
        bind(listener->socket, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0 || lstat(path, &file) != 0)
        return refuse(path, strerror(errno), fault);
    listener->address = address;
    listener->inode = file.st_ino;
    return 0;
}

static void on_clients(uv_poll_t *poll, int status, int events);

static void resume(uv_timer_t *pause)
{
    struct listener *listener = pause->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_clients);
}

static void on_clients(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct listener *listener = poll->data;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int client = accept4(listener->socket, NULL, NULL, SOCKET_FLAGS);
        if (client >= 0) {
            listener->on_client(listener->context, client);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != EINTR && errno != ECONNABORTED) {
            /* The client stays in the queue, so trying again at once would spin. */
            log_limited(LOG_LEVEL_WARNING, "cannot accept a connection: %s", strerror(errno));
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, resume, PAUSE_MS, 0);
            return;
        }
    }
}

int listener_start(struct listener *listener, uv_loop_t *loop,
                   void (*on_client)(void *context, int socket), void *context, struct fault *fault)
{
    int error = uv_poll_init(loop, &listener->poll, listener->socket);
    if (error)
        return fault_set(fault, FAULT_FAILED, "cannot watch the socket: %s", uv_strerror(error));
    uv_timer_init(loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    listener->on_client = on_client;
    listener->context = context;
    listener->is_started = true;
    resume(&listener->pause);
    return 0;
}

void listener_close(struct listener *listener)
{
    const char *path = listener->address.sun_path;
    struct stat file;
    if (!listener->is_open)
        return;
    if (listener->is_started) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        uv_close((uv_handle_t *)&listener->pause, NULL);
    }
    if (*path && lstat(path, &file) == 0 && file.st_ino == listener->inode)
        unlink(path);
    close(listener->socket);
    listener->is_open = listener->is_started = false;
}
