/* Getting a connection: the first, and another after a loss. It is sought only while a request
 * waits for one, so an idle client outlasts any outage. Nothing here blocks. */
#ifndef CLIENT_LIBRARY_POOL_RECOVERY_H
#define CLIENT_LIBRARY_POOL_RECOVERY_H

#include <stdbool.h>

#include "client/include/fftd.h"

struct connection;

struct recovery {
    bool reconnects;
    uint64_t timeout_ns;
    uint64_t give_up_at; /* 0: no connection is being sought */
    uint64_t retry_at, backoff_ns;
    bool is_last_try;
};

int recovery_init(struct recovery *recovery, int64_t reconnect_ms);

/* Does what is due for a connection that is not ready: dials, or restores the next handle. */
void recovery_advance(struct connection *connection);

/* When an absent connection should next advance. */
uint64_t recovery_deadline(const struct connection *connection);

/* What became of a connection. The last two come once its socket is closed and its cause set. */
void recovery_greeted(struct connection *connection);
void recovery_ended(struct connection *connection);
void recovery_unanswered(struct connection *connection);

#endif
