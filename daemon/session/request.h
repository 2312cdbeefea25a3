/* A session's way in: hands each request to its operation. */
#ifndef DAEMON_SESSION_REQUEST_H
#define DAEMON_SESSION_REQUEST_H

#include "daemon/session/session.h"

/* For all but `hello`, `status`, `ring` and `wake`, which are the transport's own. The id must not
 * be in flight. The request gets its reply now or later. It fails if that was a refusal. With a
 * `receiver`, the transport puts the samples where that says, and then calls task_received(). */
int request_serve(struct request *request, struct fault *fault);

#endif
