/* A stream's pieces: jobs that start and are answered in order. */
#ifndef DAEMON_OPS_PUSH_H
#define DAEMON_OPS_PUSH_H

#include "daemon/ops/request.h"

operation push_serve;

#endif
