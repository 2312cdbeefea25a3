/* What becomes of requests when a connection is lost. Any request in flight may have killed the
 * daemon, so each counts its losses: after a few it is sent alone, and after a few more it fails.
 */
#ifndef CLIENT_LIBRARY_POOL_LOSS_H
#define CLIENT_LIBRARY_POOL_LOSS_H

#include "client/library/pool/member.h"

#define LOSSES_TO_FAIL 5

/* Queues again what the lost daemon had and another can run, and ends the rest of that. */
void loss_requeue(struct member *member, const struct fault *cause);

/* Ends every request. Like loss_requeue(), it needs the socket closed. */
void loss_fail_all(struct member *member, const struct fault *cause);

/* Holds a new connection's suspects back for a random time. Other clients met the same crashes,
 * and if all tried again together, each would share the blame for the next. */
void loss_add_jitter(struct member *member);

#endif
