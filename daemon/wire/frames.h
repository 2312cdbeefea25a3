/* Sorts a connection's frames: new requests, more samples of one, or the rest of a refused one. */
#ifndef DAEMON_WIRE_FRAMES_H
#define DAEMON_WIRE_FRAMES_H

#include "daemon/wire/connection.h"

/* Acts on a frame. Returns the task that takes its samples, or NULL to have them discarded. */
struct task *frames_take(struct connection *connection, const struct frame *frame);

/* The call of that name in struct transport. */
void frames_stop_receiving(struct session *session, const struct task *task);

/* For a connection that closes. */
void frames_release(struct connection *connection);

#endif
