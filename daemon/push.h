/* A stream's pieces: jobs that start and are answered in order. */
#ifndef DAEMON_PUSH_H
#define DAEMON_PUSH_H

#include "daemon/request.h"

operation push_serve;

#endif
