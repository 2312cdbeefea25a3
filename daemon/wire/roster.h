/* The clients that a status shows: the busiest of those that the asker may see. */
#ifndef DAEMON_WIRE_ROSTER_H
#define DAEMON_WIRE_ROSTER_H

#include "daemon/wire/connection.h"

/* Keeps a status within one map, whatever the clients are called and hold. */
#define ROSTER_CAPACITY 64

struct roster {
    bool has_all_users;
    unsigned count;
    uint64_t omitted;
    const struct connection *clients[ROSTER_CAPACITY]; /* busiest first */
};

/* Valid until connections are next settled. */
void roster_gather(struct roster *roster, const struct connection *asker);

#endif
