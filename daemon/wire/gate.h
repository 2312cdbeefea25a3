/* The TCP listener. A peer is pending until its first frame shows a token. Only then does it
 * become a connection, so pending peers reach no operation and count against no limit. */
#ifndef DAEMON_WIRE_GATE_H
#define DAEMON_WIRE_GATE_H

#include "daemon/net/linger.h"
#include "daemon/net/listener.h"
#include "daemon/wire/tokens.h"

#define GATE_ORIGINS 1024

struct gate {
    /* Set by the owner. */
    struct wire *wire;
    struct tokens tokens;

    struct listener listener;
    TAILQ_HEAD(, pending_peer) pending; /* oldest first */
    unsigned count, capacity;
    uint16_t from_origin[GATE_ORIGINS]; /* the pending peers, by a hash of their address */
    struct lingering denied;
};

/* Both do nothing where `tcp` is off. Peers wait between the two. Opening blocks as
 * listener_open_tcp() does. */
int gate_open(struct gate *gate, struct fault *fault);
int gate_start(struct gate *gate, struct fault *fault);

/* Takes over the tokens, and ends the connections whose token is not among them. */
void gate_replace_tokens(struct gate *gate, struct tokens *tokens);

/* Ends the listener and the pending peers. Accepts a gate that is not open. */
void gate_close(struct gate *gate);

#endif
