/* The HTTP pages by which the daemon is watched. */
#ifndef DAEMON_REPORT_MONITOR_H
#define DAEMON_REPORT_MONITOR_H

#include "daemon/report/http.h"
#include "daemon/session/service.h"

/* Takes a zeroed `http`, and does nothing where that setting is off. For before the loop runs,
 * since it asks the name service. http_close() undoes it, after a failure too. */
int monitor_open(struct http *http, uv_loop_t *loop, struct service *service, struct fault *fault);

#endif
