#include "client/library/calls/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/library/calls/fork.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/text.h"

#define DEFAULT_TCP_CONNECTIONS 4

static fftd_client *create_client(const struct address *address, uint64_t connections)
{
    unsigned count = connections ? (unsigned)connections : DEFAULT_TCP_CONNECTIONS;
    if (!address->is_tcp)
        count = 1;
    fftd_client *client = calloc(1, sizeof *client + count * sizeof *client->connections);
    if (!client)
        return NULL;
    client->address = *address;
    client->connection_count = count;
    client->last_picked = count - 1;
    pthread_mutex_init(&client->lock, NULL);
    requests_init(&client->requests);
    TAILQ_INIT(&client->handles);
    descriptor_init(&client->descriptor);
    CLIENT_FOR_EACH_CONNECTION (connection, client) {
        connection->client = client;
        connection->index = (unsigned)(connection - client->connections);
        connection->socket = -1;
    }
    client->loop.wakeup = -1;
    return client;
}

static void destroy_client(fftd_client *client)
{
    requests_release(&client->requests);
    while (!TAILQ_EMPTY(&client->handles))
        handle_destroy(client, TAILQ_FIRST(&client->handles));
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        connection_release(connection);
    explicit_bzero(client->token, sizeof client->token);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static bool is_decided(const fftd_client *client, const void *unused)
{
    (void)unused;
    return client->has_connected || client->connections->state == CONNECTION_CLOSED;
}

static int connect_first(fftd_client *client)
{
    loop_wait(client, is_decided, NULL, CLOCK_NEVER);
    return client->has_connected ? 0 : error_report(&client->connections->cause);
}

/* Descriptors are made and closed under the lock of a watched client, so that a fork() on another
 * thread cannot leave its child one that is not closed. */
static int open_client(fftd_client *client, const struct fftd_options *options)
{
    const char *name = options->name ? options->name : program_invocation_short_name;
    text_copy_printable(client->name, sizeof client->name, name, strlen(name));
    if (client->address.is_tcp && token_read(options->token_file, client->token, error_latest()))
        return error_latest()->code;
    bool failed = false;
    pthread_mutex_lock(&client->lock);
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        failed = failed || connection_init(connection, options->reconnect_ms);
    failed = failed || loop_open(&client->loop, options->poll_us) || connect_first(client);
    pthread_mutex_unlock(&client->lock);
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
    if (given.connections > CLIENT_MAX_CONNECTIONS)
        return fault_set(error_latest(), FAULT_INVALID, "connections: must be at most %d",
                         CLIENT_MAX_CONNECTIONS);
    struct address address;
    if (address_parse(&address, given.address, error_latest()))
        return error_latest()->code;
    fftd_client *made = create_client(&address, given.connections);
    if (!made)
        return fault_no_memory(error_latest());
    if (fork_watch(made)) {
        destroy_client(made);
        return error_latest()->code;
    }
    code = open_client(made, &given);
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
    pthread_mutex_lock(&client->lock);
    client_close_descriptors(client);
    pthread_mutex_unlock(&client->lock);
    fork_forget(client);
    destroy_client(client);
}

int client_enter(fftd_client *client)
{
    if (!client)
        return error_null("client");
    if (client->inherited)
        return fault_set(error_latest(), FAULT_FORKED,
                         "the client belongs to the parent process: connect again after fork()");
    pthread_mutex_lock(&client->lock);
    return 0;
}

struct connection *client_first_open(fftd_client *client)
{
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        if (connection->state != CONNECTION_CLOSED)
            return connection;
    return client->connections;
}

/* One that has no daemon gets a job, which makes it seek one, but no more until it has. */
static uint64_t load_of(const struct connection *connection)
{
    enum connection_state state = connection->state;
    if (state > CONNECTION_READY)
        return state == CONNECTION_CLOSED ? UINT64_MAX : UINT64_MAX - 1;
    return connection->queues.jobs << (state < CONNECTION_RESTORING ? 16 : 0);
}

struct connection *client_pick(fftd_client *client)
{
    unsigned count = client->connection_count, first = (client->last_picked + 1) % count;
    struct connection *best = &client->connections[first];
    for (unsigned step = 1; step < count; step++) {
        struct connection *next = &client->connections[(first + step) % count];
        if (load_of(next) < load_of(best))
            best = next;
    }
    client->last_picked = best->index;
    return best;
}

void client_send(fftd_client *client)
{
    client->jobs_held = 0;
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        connection_send(connection);
}

bool client_exchange(fftd_client *client)
{
    bool has_more = false;
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        has_more |= connection_exchange(connection);
    /* What one connection heard may give an earlier one work. */
    if (client->connection_count > 1)
        client_send(client);
    return has_more;
}

void client_leave(fftd_client *client)
{
    client_send(client);
    client_leave_holding(client);
}

void client_leave_holding(fftd_client *client)
{
    loop_publish(client);
    pthread_mutex_unlock(&client->lock);
}

static void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void client_close_descriptors(fftd_client *client)
{
    descriptor_close(&client->descriptor);
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        close_once(&connection->socket);
    close_once(&client->loop.wakeup);
    struct handle *handle;
    TAILQ_FOREACH (handle, &client->handles, link)
        close_once(&handle->descriptor);
}

const char *fftd_version(void)
{
    return FFTD_VERSION;
}
