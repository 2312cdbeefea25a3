#include "client/library/pool/pool.h"

#include <stdlib.h>
#include <string.h>

#include "client/library/close.h"
#include "client/library/error.h"
#include "client/library/pool/bulk.h"
#include "client/library/pool/dispatch.h"

#define DEFAULT_TCP_CONNECTIONS 4

int pool_init(struct pool *pool, const struct address *address, unsigned connections)
{
    pthread_mutex_init(&pool->lock, NULL);
    pool->address = *address;
    requests_init(&pool->requests);
    TAILQ_INIT(&pool->handles);
    descriptor_init(&pool->descriptor);
    pool->loop.wakeup = -1;

    unsigned size = connections ? connections : DEFAULT_TCP_CONNECTIONS;
    if (!address->is_tcp)
        size = 1;
    pool->members = calloc(size, sizeof *pool->members);
    if (!pool->members)
        return fault_no_memory(error_latest());
    pool->size = size;
    pool->last_picked = size - 1;
    POOL_FOR_EACH (member, pool) {
        member->pool = pool;
        member->index = (unsigned)(member - pool->members);
        if (connection_init(&member->connection, &pool->requests, &pool->copier, dispatch_done))
            return FAULT_NO_MEMORY;
    }
    return 0;
}

void pool_release(struct pool *pool)
{
    copier_stop(&pool->copier);
    requests_release(&pool->requests);
    while (!TAILQ_EMPTY(&pool->handles))
        handle_destroy(TAILQ_FIRST(&pool->handles));
    for (unsigned i = 0; i < pool->size; i++)
        connection_release(&pool->members[i].connection);
    free(pool->members);
    explicit_bzero(pool->token, sizeof pool->token);
    pthread_mutex_destroy(&pool->lock);
}

void pool_lock(struct pool *pool)
{
    if (pthread_mutex_trylock(&pool->lock) == 0)
        return;
    pool->contenders++;
    pthread_mutex_lock(&pool->lock);
    pool->contenders--;
}

void pool_close_descriptors(struct pool *pool)
{
    descriptor_close(&pool->descriptor);
    POOL_FOR_EACH (member, pool)
        connection_close_descriptors(&member->connection);
    close_once(&pool->loop.wakeup);
    struct handle *handle;
    TAILQ_FOREACH (handle, &pool->handles, link)
        close_once(&handle->descriptor);
}

/* A connection with no daemon gets one job, which makes it seek one. After that it looks heavily
 * loaded until it has found one. */
static uint64_t load_of(const struct connection *connection)
{
    enum connection_state state = connection->state;
    if (state > CONNECTION_READY)
        return state == CONNECTION_CLOSED ? UINT64_MAX : UINT64_MAX - 1;
    return connection->queues.jobs << (state < CONNECTION_RESTORING ? 16 : 0);
}

struct connection *pool_pick(struct pool *pool)
{
    unsigned first = (pool->last_picked + 1) % pool->size;
    struct member *best = &pool->members[first];
    for (unsigned step = 1; step < pool->size; step++) {
        struct member *next = &pool->members[(first + step) % pool->size];
        if (load_of(&next->connection) < load_of(&best->connection))
            best = next;
    }
    pool->last_picked = best->index;
    return &best->connection;
}

struct connection *pool_first_open(struct pool *pool)
{
    POOL_FOR_EACH (member, pool)
        if (member->connection.state != CONNECTION_CLOSED)
            return &member->connection;
    return &pool->members->connection;
}

static void send_on_each(struct pool *pool)
{
    pool->jobs_held = 0;
    POOL_FOR_EACH (member, pool)
        member_send(member);
}

void pool_send(struct pool *pool)
{
    send_on_each(pool);
    if (bulk_move(pool))
        send_on_each(pool);
}

bool pool_exchange(struct pool *pool)
{
    bool has_more = false;
    bulk_move(pool);
    POOL_FOR_EACH (member, pool)
        has_more |= member_exchange(member);
    /* What one connection heard may give an earlier one work. */
    if (pool->size > 1)
        send_on_each(pool);
    return has_more;
}

bool pool_arm(struct pool *pool)
{
    bool is_quiet = true;
    POOL_FOR_EACH (member, pool)
        is_quiet &= connection_arm(&member->connection);
    return is_quiet;
}
