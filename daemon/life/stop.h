/* The ways in which the daemon ends. */
#ifndef DAEMON_LIFE_STOP_H
#define DAEMON_LIFE_STOP_H

#include "daemon/life/server.h"

/* Takes no more work, and gives what it has until stop_timeout. A second call ends the wait. */
void stop_gracefully(struct server *server);

/* Tells the log and the service manager why the daemon ends. */
void stop_report(const struct fault *fault);

/* Reports the fault and stops, with a failing exit status. */
void stop_for_fault(struct server *server, const struct fault *fault);

/* Whether a stopping daemon has let go of everything. */
bool stop_is_complete(struct server *server);

/* For a device whose jobs will never finish: answers them all with the fault, and exits. */
_Noreturn void stop_at_once(struct server *server, const struct fault *fault);

#endif
