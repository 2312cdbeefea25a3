/* The life of connections in the loop: opening, writing, timeouts and closing. */
#ifndef DAEMON_WIRE_WIRE_H
#define DAEMON_WIRE_WIRE_H

#include "daemon/wire/connection.h"

/* Takes one that is zeroed but for the owner's members. */
int wire_open(struct wire *wire, struct fault *fault);
void wire_close(struct wire *wire);

/* Takes over an accepted socket. NULL when out of memory. */
struct connection *wire_accept(struct wire *wire, int socket, const struct peer *peer);

/* Does all that was marked on connections. For the moment before the loop waits. */
void wire_settle_all(struct wire *wire);

/* For a process that is about to exit: refuses every unfinished request, and blocks for up to a
 * second while the clients take their replies. */
void wire_fail_all(struct wire *wire, const struct fault *fault);

#endif
