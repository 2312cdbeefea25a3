/* A listening socket. */
#ifndef DAEMON_NET_LISTENER_H
#define DAEMON_NET_LISTENER_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <uv.h>

#include "protocol/endpoint.h"
#include "protocol/fault.h"

struct listener {
    bool is_open, is_started;
    int socket;
    uv_poll_t poll;
    uv_timer_t pause;
    void (*on_client)(void *context, int socket);
    void *context;
    struct sockaddr_un address; /* empty unless it has a file */
    struct stat file;           /* as last seen */
    bool made_file, has_told_loss;
};

/* Takes a zeroed listener. It replaces a stale socket, but no live one and no other file. Clients
 * can connect from now on, and wait until it is started. */
int listener_open_path(struct listener *listener, const char *path, struct fault *fault);

/* Takes a zeroed listener, and a socket that listens already. */
void listener_adopt(struct listener *listener, int socket);

/* Takes a zeroed listener, and binds the first of the host's addresses that it can. [::] takes IPv4
 * too. Blocks while a host's name is resolved. */
int listener_open_tcp(struct listener *listener, const struct endpoint *endpoint,
                      struct fault *fault);

/* The address and port that a TCP listener got. */
struct endpoint listener_endpoint(const struct listener *listener);

/* Where an accepted TCP socket comes from. The host is empty if it is gone already. */
struct endpoint listener_peer_endpoint(int socket);

/* `on_client` takes over each new socket, which does not block. */
int listener_start(struct listener *listener, uv_loop_t *loop,
                   void (*on_client)(void *context, int socket), void *context,
                   struct fault *fault);

/* To be called now and then. If the socket's file is gone, it makes that again, with the same owner
 * and mode, or else says in the log why clients cannot connect. */
void listener_keep_path(struct listener *listener);

/* Accepts a listener that is not open. */
void listener_close(struct listener *listener);

#endif
