/* What the daemon tells about itself. */
#ifndef DAEMON_REPORT_STATUS_H
#define DAEMON_REPORT_STATUS_H

#include "daemon/ops/request.h"

operation status_serve_hello, status_serve;

#endif
