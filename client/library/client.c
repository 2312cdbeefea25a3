#include "client/library/client.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/library/clock.h"
#include "client/library/error.h"
#include "client/library/fork.h"
#include "client/library/sized.h"
#include "protocol/text.h"

static fftd_client *create_client(void)
{
    fftd_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    pthread_mutex_init(&client->lock, NULL);
    requests_init(&client->requests);
    TAILQ_INIT(&client->handles);
    descriptor_init(&client->descriptor);
    client->connection.socket = -1;
    client->loop.alarm = -1;
    return client;
}

static void destroy_client(fftd_client *client)
{
    requests_release(&client->requests);
    while (!TAILQ_EMPTY(&client->handles))
        handle_destroy(client, TAILQ_FIRST(&client->handles));
    connection_release(&client->connection);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static bool is_decided(const fftd_client *client, const void *unused)
{
    (void)unused;
    return client->recovery.has_connected || client->connection.state == CONNECTION_CLOSED;
}

static int connect_first(fftd_client *client)
{
    loop_wait(client, is_decided, NULL, CLOCK_NEVER);
    return client->recovery.has_connected ? 0 : error_report(&client->connection.cause);
}

/* Descriptors are made and closed under the lock of a watched client, so that a fork() on another
 * thread cannot leave its child one that is not closed. */
static int open_client(fftd_client *client, const struct fftd_options *options)
{
    const char *name = options->name ? options->name : program_invocation_short_name;
    text_copy_printable(client->name, sizeof client->name, name, strlen(name));
    pthread_mutex_lock(&client->lock);
    bool failed = recovery_init(&client->recovery, options->reconnect_ms) ||
                  connection_init(&client->connection, options->address) ||
                  loop_open(&client->loop, options->poll_us) || connect_first(client);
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
    fftd_client *made = create_client();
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

void client_leave(fftd_client *client)
{
    connection_send(client);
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
    close_once(&client->connection.socket);
    close_once(&client->loop.alarm);
    struct handle *handle;
    TAILQ_FOREACH (handle, &client->handles, link)
        close_once(&handle->descriptor);
}

const char *fftd_version(void)
{
    return FFTD_VERSION;
}
