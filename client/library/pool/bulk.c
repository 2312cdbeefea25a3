#include "client/library/pool/bulk.h"

#include "client/library/pool/pool.h"

struct move {
    void (*run)(struct connection *connection);
    struct connection *connection;
};

static void run_move(void *context, unsigned index)
{
    const struct move *move = (const struct move *)context + index;
    move->run(move->connection);
}

bool bulk_move(struct pool *pool)
{
    if (pool->copier.most_threads == 0)
        return false;
    struct move moves[2 * POOL_MAX_CONNECTIONS];
    unsigned count = 0;
    POOL_FOR_EACH (member, pool) {
        struct connection *connection = &member->connection;
        if (!connection_is_open(connection))
            continue;
        if (sender_has_bulk(connection))
            moves[count++] = (struct move){ sender_move_bulk, connection };
        if (receiver_has_bulk(connection))
            moves[count++] = (struct move){ receiver_move_bulk, connection };
    }
    copier_run(&pool->copier, run_move, moves, count);
    return count > 0;
}
