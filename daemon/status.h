/* What the daemon tells about itself. */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include "daemon/request.h"

operation status_serve_hello, status_serve;

#endif
