/* The TCP listener. A peer is a stranger until its first frame shows a token. Only then does it
 * become a connection, so strangers reach no operation and count against no limit. */
#ifndef DAEMON_NET_GATE_H
#define DAEMON_NET_GATE_H

#include "daemon/net/linger.h"
#include "daemon/net/listener.h"
#include "daemon/net/tokens.h"

#define GATE_ORIGINS 1024

struct server;

struct gate {
    struct tokens tokens; /* loaded by the caller */
    struct listener listener;
    TAILQ_HEAD(, stranger) strangers; /* oldest first */
    unsigned count, capacity;
    uint16_t from_origin[GATE_ORIGINS]; /* the strangers, by a hash of their address */
    struct lingering denied, leaving;
};

/* Both do nothing where `tcp` is off. Peers wait between the two. Opening blocks as
 * listener_open_tcp() does. */
int gate_open(struct server *server, struct fault *fault);
int gate_start(struct server *server, struct fault *fault);

/* Takes over the tokens, and ends the connections whose token is not among them. */
void gate_replace_tokens(struct server *server, struct tokens *tokens);

/* Ends the listener and the strangers. Accepts a gate that is not open. */
void gate_close(struct gate *gate);

#endif
