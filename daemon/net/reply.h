/* Queues replies. A connection that cannot be given one is dropped. */
#ifndef DAEMON_NET_REPLY_H
#define DAEMON_NET_REPLY_H

#include "daemon/net/connection.h"

/* The caller adds its keys to the writer between these. */
struct writer *reply_begin(struct connection *connection, uint64_t id);
void reply_end(struct connection *connection);

/* Ends the frame and has samples, which lie in `block`, follow it. */
void reply_end_with(struct connection *connection, struct block *block, const char *samples,
                    uint64_t bytes);

/* `id` is NULL for a frame with none. */
void reply_error(struct connection *connection, const uint64_t *id, const struct fault *fault);

void reply_add_layout(struct writer *writer, const struct layout *layout);

#endif
