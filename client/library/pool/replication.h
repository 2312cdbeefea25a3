/* Gives handles to daemons: first to the one at the handle's home, then to those of the other
 * connections, and again to any that comes after a loss. */
#ifndef CLIENT_LIBRARY_POOL_REPLICATION_H
#define CLIENT_LIBRARY_POOL_REPLICATION_H

#include "client/library/pool/handle.h"

/* Makes `home` the home of a handle whose frees are reserved, and gives the request that creates it
 * there. The call owns that, and has yet to queue it. NULL when out of memory. */
struct request *replication_begin(struct handle *handle, struct connection *home);

/* Queues such a request with no call to wait for it. The handle is pending until the answer, and
 * has any failure as its fault. */
void replication_detach(struct request *creation);

/* Goes on restoring; true once all are done. They go one at a time, each after those that it uses,
 * so that one that kills the daemon is known. */
bool replication_restore(struct member *member);

#endif
