/* The start and the end of a client. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/library/calls/client.h"
#include "client/library/calls/fork.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/text.h"

static void destroy_client(fftd_client *client)
{
    pool_release(&client->pool);
    free(client);
}

static bool is_decided(const void *argument)
{
    const struct pool *pool = argument;
    return pool->has_connected || pool->members->connection.state == CONNECTION_CLOSED;
}

static int connect_first(struct pool *pool)
{
    loop_wait(pool, is_decided, pool, CLOCK_NEVER);
    return pool->has_connected ? 0 : error_report(&pool->members->connection.cause);
}

/* Descriptors are made and closed under the lock of a watched client, so that a fork() on another
 * thread cannot leave its child one that is not closed. */
static int open_pool(struct pool *pool, const struct fftd_options *options)
{
    const char *name = options->name ? options->name : program_invocation_short_name;
    text_copy_printable(pool->name, sizeof pool->name, name, strlen(name));
    if (pool->address.is_tcp && token_read(options->token_file, pool->token, error_latest()))
        return error_latest()->code;
    bool failed = false;
    pthread_mutex_lock(&pool->lock);
    POOL_FOR_EACH (member, pool)
        failed = failed || recovery_init(&member->recovery, options->reconnect_ms);
    failed = failed || loop_open(&pool->loop, options->poll_us) || connect_first(pool);
    pool->copier.most_threads = (unsigned)options->copy_threads;
    pool->copier.spin_ns = pool->loop.spin_ns;
    pthread_mutex_unlock(&pool->lock);
    return failed ? error_latest()->code : 0;
}

int fftd_connect_with(const struct fftd_options *options, fftd_client **client)
{
    if (!client)
        return error_null("client");
    *client = NULL;
    struct fftd_options given;
    int code = sized_read(&given, sizeof given, options, "options");
    if (code)
        return code;
    if (given.connections > POOL_MAX_CONNECTIONS)
        return fault_set(error_latest(), FAULT_INVALID, "connections: must be at most %d",
                         POOL_MAX_CONNECTIONS);
    if (given.copy_threads > COPIER_MAX_THREADS)
        return fault_set(error_latest(), FAULT_INVALID, "copy_threads: must be at most %d",
                         COPIER_MAX_THREADS);
    struct address address;
    if (address_parse(&address, given.address, error_latest()))
        return error_latest()->code;
    fftd_client *made = calloc(1, sizeof *made);
    if (!made)
        return fault_no_memory(error_latest());
    if (pool_init(&made->pool, &address, (unsigned)given.connections) || fork_watch(made)) {
        destroy_client(made);
        return error_latest()->code;
    }
    code = open_pool(&made->pool, &given);
    if (code)
        fftd_close(made);
    else
        *client = made;
    return code;
}

int fftd_connect(const char *address, fftd_client **client)
{
    struct fftd_options options = { .size = sizeof options, .address = address };
    return fftd_connect_with(&options, client);
}

void fftd_close(fftd_client *client)
{
    if (!client)
        return;
    pthread_mutex_lock(&client->pool.lock);
    pool_close_descriptors(&client->pool);
    pthread_mutex_unlock(&client->pool.lock);
    fork_forget(client);
    destroy_client(client);
}

const char *fftd_version(void)
{
    return FFTD_VERSION;
}
