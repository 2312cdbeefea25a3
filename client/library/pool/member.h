/* A connection as one of a pool: it is driven from here, and recovered when it ends. */
#ifndef CLIENT_LIBRARY_POOL_MEMBER_H
#define CLIENT_LIBRARY_POOL_MEMBER_H

#include "client/library/connection/connection.h"
#include "client/library/pool/recovery.h"
#include "protocol/common/macros.h"

struct member {
    struct pool *pool;
    unsigned index;
    struct recovery recovery;
    struct interest polled, shown; /* by the loop, and by the descriptor */
    struct connection connection;
};

static inline struct member *member_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct member, connection);
}

/* Sends what it can, and works towards a connection if none is ready. */
void member_send(struct member *member);

/* Reads once, then sends. True if there may be more to read already. */
bool member_exchange(struct member *member);

#endif
