/* Getting a connection: the first, and another after a loss. It is sought only while a request
 * waits for one, so an idle client outlasts any outage. Nothing here blocks. */
#ifndef CLIENT_LIBRARY_POOL_RECOVERY_H
#define CLIENT_LIBRARY_POOL_RECOVERY_H

#include "client/library/connection/connection.h"

struct member;

struct recovery {
    bool reconnects;
    uint64_t timeout_ns;
    uint64_t give_up_at; /* 0: no connection is being sought */
    uint64_t retry_at, backoff_ns;
    unsigned dials; /* so far; each takes the next of the host's addresses */
    bool is_last_try;
};

int recovery_init(struct recovery *recovery, int64_t reconnect_ms);

/* Does what is due for a connection that is not ready or lacks handles: dials, or restores the next
 * handle. */
void recovery_advance(struct member *member);

/* connection_interest(), with the time of the next dial if the connection is absent. */
struct interest recovery_interest(const struct member *member);

/* For CONNECTION_ENDED and CONNECTION_TIMED_OUT, once the socket is closed. */
void recovery_ended(struct member *member);
void recovery_timed_out(struct member *member);

#endif
