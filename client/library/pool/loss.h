/* What becomes of requests when a connection is lost. Any request in flight may have killed the
 * daemon, so each counts its losses: after a few it is sent alone, and after a few more it fails.
 */
#ifndef CLIENT_LIBRARY_POOL_LOSS_H
#define CLIENT_LIBRARY_POOL_LOSS_H

#include "client/library/connection/request.h"

#define LOSSES_TO_SUSPECT 2
#define LOSSES_TO_FAIL 5

static inline bool error_means_daemon_lost(int code)
{
    return code == FAULT_DEVICE_LOST || code == FAULT_STOPPING || code == FAULT_DISCONNECTED;
}

/* Queues again what the lost daemon had and another can run, and finishes the rest of that. */
void loss_requeue(struct connection *connection, const struct fault *cause);

/* Finishes every request. Both need the socket closed. */
void loss_fail_all(struct connection *connection, const struct fault *cause);

/* Holds a new connection's suspects back for a random time. Other clients met the same crashes,
 * and if all tried again together, each would share the blame for the next. */
void loss_add_jitter(struct connection *connection);

#endif
