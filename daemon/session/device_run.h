/* A `copy`, or a `run` with a device array: an ordered job that may have samples on the host. */
#ifndef DAEMON_SESSION_DEVICE_RUN_H
#define DAEMON_SESSION_DEVICE_RUN_H

#include "daemon/session/message.h"

operation device_run_serve;

#endif
