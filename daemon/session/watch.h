/* A request that waits on a stream, so that a stopping daemon can hand over what that still holds.
 */
#ifndef DAEMON_SESSION_WATCH_H
#define DAEMON_SESSION_WATCH_H

#include "daemon/session/message.h"

operation watch_serve;

#endif
