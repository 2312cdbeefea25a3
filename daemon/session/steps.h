/* A list of transforms and expressions on device arrays that runs so many times as one job. The
 * engine gets each step as a job of its own, so others take turns with it as with any. */
#ifndef DAEMON_SESSION_STEPS_H
#define DAEMON_SESSION_STEPS_H

#include "daemon/session/message.h"

operation steps_serve;

#endif
