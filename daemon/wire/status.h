/* What the daemon tells about itself. */
#ifndef DAEMON_WIRE_STATUS_H
#define DAEMON_WIRE_STATUS_H

#include "daemon/wire/decode.h"

struct connection;

void status_answer_hello(struct connection *connection, const struct decoded *hello);
void status_answer(struct connection *connection, uint64_t id);

#endif
