/* A client's job, from its admission to its reply. */
#ifndef DAEMON_RUN_H
#define DAEMON_RUN_H

#include "daemon/request.h"

operation run_serve;

/* Starts the jobs whose staging memory has now been pinned. */
void runs_resume(struct server *server);

#endif
