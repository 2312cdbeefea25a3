/* A stream's pieces: jobs that start and are answered in order. */
#ifndef DAEMON_OPS_PUSH_H
#define DAEMON_OPS_PUSH_H

#include "daemon/ops/request.h"

operation push_serve;

/* For any push that was refused, however malformed. If that leaves a hole in a stream that it
 * names, all later pushes fail. */
void push_refused(struct connection *connection, const struct frame *frame,
                  const struct fault *cause);

#endif
