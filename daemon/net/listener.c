#include "daemon/net/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/net/descriptors.h"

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

/* Gives the socket, or -1. */
static int bind_path(const struct sockaddr_un *address, struct stat *file, struct fault *fault)
{
    if (make_way(address, fault))
        return -1;
    int made = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (made >= 0 && bind(made, (const struct sockaddr *)address, sizeof *address) == 0 &&
        listen(made, SOMAXCONN) == 0 && lstat(address->sun_path, file) == 0)
        return made;
    refuse(address->sun_path, strerror(errno), fault);
    if (made >= 0)
        close(made);
    return -1;
}

int listener_open_path(struct listener *listener, const char *path, struct fault *fault)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (strlen(path) >= sizeof address.sun_path)
        return fault_set(fault, FAULT_INVALID, "socket: the path is longer than %zu bytes",
                         sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));
    listener->socket = bind_path(&address, &listener->file, fault);
    if (listener->socket < 0)
        return fault->code;
    listener->address = address;
    listener->is_open = listener->made_file = true;
    return 0;
}

void listener_adopt(struct listener *listener, int socket)
{
    struct sockaddr_un address = { 0 };
    socklen_t size = sizeof address - 1;
    listener->socket = socket;
    listener->is_open = true;
    if (getsockname(socket, (struct sockaddr *)&address, &size) == 0 &&
        address.sun_family == AF_UNIX && lstat(address.sun_path, &listener->file) == 0)
        listener->address = address;
}

/* Returns 0 or an errno. */
static int bind_tcp(struct listener *listener, const struct addrinfo *address)
{
    const int yes = 1, no = 0;
    int tcp = socket(address->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (tcp < 0)
        return errno;
    /* A restart must not wait for the connections of the daemon before it to time out. */
    setsockopt(tcp, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (address->ai_family == AF_INET6)
        setsockopt(tcp, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(tcp, address->ai_addr, address->ai_addrlen) != 0 || listen(tcp, SOMAXCONN) != 0) {
        int error = errno;
        close(tcp);
        return error;
    }
    listener_adopt(listener, tcp);
    return 0;
}

int listener_open_tcp(struct listener *listener, const struct endpoint *endpoint,
                      struct fault *fault)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    struct addrinfo *addresses;
    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%u", endpoint->port);
    int error = getaddrinfo(endpoint->host, port, &hints, &addresses);
    if (error)
        return refuse(endpoint_format(endpoint).text, gai_strerror(error), fault);
    /* With the port taken, another of the host's addresses would split its clients in two. */
    for (const struct addrinfo *address = addresses;
         address && !listener->is_open && error != EADDRINUSE; address = address->ai_next)
        error = bind_tcp(listener, address);
    freeaddrinfo(addresses);
    return error ? refuse(endpoint_format(endpoint).text, strerror(error), fault) : 0;
}

static struct endpoint endpoint_of(const struct sockaddr_storage *address, socklen_t size)
{
    struct endpoint endpoint = { 0 };
    char port[NI_MAXSERV];
    if (getnameinfo((const struct sockaddr *)address, size, endpoint.host, sizeof endpoint.host,
                    port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        endpoint.port = (uint16_t)strtoul(port, NULL, 10);
    return endpoint;
}

struct endpoint listener_endpoint(const struct listener *listener)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof address;
    getsockname(listener->socket, (struct sockaddr *)&address, &size);
    return endpoint_of(&address, size);
}

struct endpoint listener_peer_endpoint(int socket)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof address;
    getpeername(socket, (struct sockaddr *)&address, &size);
    return endpoint_of(&address, size);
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
        int client = -1;
        if (descriptors_are_short(listener->socket))
            errno = EMFILE;
        else
            client = accept4(listener->socket, NULL, NULL, SOCKET_FLAGS);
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

static bool has_own_file(struct listener *listener)
{
    struct stat file;
    if (lstat(listener->address.sun_path, &file) != 0 || file.st_ino != listener->file.st_ino)
        return false;
    listener->file = file;
    return true;
}

/* The new socket takes the old one's number, which the loop watches. */
static int bind_again(struct listener *listener, struct fault *fault)
{
    const char *path = listener->address.sun_path;
    const struct stat old = listener->file;
    if (!listener->made_file)
        return fault_set(fault, FAULT_FAILED, "it was passed in: restart fftd.socket");
    int made = bind_path(&listener->address, &listener->file, fault);
    if (made < 0)
        return fault->code;
    on_clients(&listener->poll, 0, UV_READABLE);
    uv_poll_stop(&listener->poll);
    dup3(made, listener->socket, O_CLOEXEC);
    close(made);
    resume(&listener->pause);
    if (chmod(path, old.st_mode & ALLPERMS) != 0 || lchown(path, old.st_uid, old.st_gid) != 0)
        log_line(LOG_LEVEL_WARNING, "cannot give %s its owner and mode again: %s", path,
                 strerror(errno));
    return 0;
}

void listener_keep_path(struct listener *listener)
{
    const char *path = listener->address.sun_path;
    struct fault fault;
    if (!listener->is_started || !*path || has_own_file(listener))
        return;
    int code = bind_again(listener, &fault);
    if (!code)
        log_line(LOG_LEVEL_WARNING, "the socket %s was deleted, and is made again", path);
    else if (!listener->has_told_loss)
        log_line(LOG_LEVEL_ERROR, "the socket %s was deleted, so no new client can connect: %s",
                 path, fault.message);
    listener->has_told_loss = code != 0;
}

void listener_close(struct listener *listener)
{
    if (!listener->is_open)
        return;
    if (listener->is_started) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        uv_close((uv_handle_t *)&listener->pause, NULL);
    }
    if (listener->made_file && has_own_file(listener))
        unlink(listener->address.sun_path);
    close(listener->socket);
    listener->is_open = listener->is_started = false;
}
