/* Chooses each job's way: its request takes the ring, the sender's batch or frames of its own, and
 * its ordinary memory the staging buffer or the socket. */
#ifndef CLIENT_LIBRARY_CONNECTION_ROUTE_H
#define CLIENT_LIBRARY_CONNECTION_ROUTE_H

#include "client/library/connection/request.h"

/* Sends the queued jobs that need no frames of their own, and returns the next request that does.
 * NULL if there is none, or if the batch or a wake-up should leave first. */
struct request *route_jobs(struct connection *connection);

#endif
