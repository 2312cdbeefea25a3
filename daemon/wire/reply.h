/* Writes replies as frames. A connection that cannot be given one is dropped. */
#ifndef DAEMON_WIRE_REPLY_H
#define DAEMON_WIRE_REPLY_H

#include "daemon/wire/connection.h"

/* The caller adds its keys to the writer between these. */
struct writer *reply_begin(struct connection *connection, uint64_t id);
void reply_end(struct connection *connection);

/* The calls of that name in struct transport. */
void reply_send(struct session *session, const struct reply *reply);
void reply_refuse(struct session *session, const uint64_t *id, const struct fault *fault);

#endif
