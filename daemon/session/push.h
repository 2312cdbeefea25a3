/* A stream's pieces: jobs that start and are answered in order. */
#ifndef DAEMON_SESSION_PUSH_H
#define DAEMON_SESSION_PUSH_H

#include "daemon/session/session.h"

operation push_serve;

/* For any push that was refused, however malformed. If that leaves a hole in the stream, all later
 * pushes fail. `sequence` is UINT64_MAX if it is not known. */
void push_refused(struct session *session, uint64_t handle, uint64_t sequence,
                  const struct fault *cause);

#endif
