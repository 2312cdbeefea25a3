#include "client/library/client.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/library/address.h"
#include "client/library/error.h"
#include "client/library/fork.h"
#include "client/library/sized.h"
#include "protocol/text.h"

#define MAX_NAME_BYTES 64

struct hello {
    struct request request;
    char name[MAX_NAME_BYTES];
    uint64_t protocol, job_limit, inline_limit;
};

static void write_hello(const struct request *request, struct writer *writer)
{
    writer_text(writer, "name", ((const struct hello *)request)->name);
    writer_u64(writer, "protocol", PROTOCOL_VERSION);
}

static void read_hello(struct request *request, const struct frame *frame)
{
    struct hello *hello = (struct hello *)request;
    if (request->reply_begun)
        return;
    const msgpack_object *limits = frame_find(&frame->map, "limits");
    hello->protocol = frame_find_u64(&frame->map, "protocol");
    hello->job_limit = frame_find_u64(limits, "jobs");
    hello->inline_limit = frame_find_u64(limits, "inline_bytes");
}

static const struct request_kind hello_kind = {
    .op = "hello",
    .size = sizeof(struct hello),
    .write = write_hello,
    .read = read_hello,
};

static int greet(fftd_client *client, const char *name)
{
    struct hello *hello = (struct hello *)request_create(client, &hello_kind);
    if (!hello)
        return FAULT_NO_MEMORY;
    text_copy_printable(hello->name, sizeof hello->name, name, strlen(name));
    int code = loop_call(client, &hello->request);
    if (!code && hello->protocol < PROTOCOL_VERSION)
        code = fault_set(error_latest(), FAULT_PROTOCOL,
                         "hello: the peer does not speak version %d of fftd's protocol",
                         PROTOCOL_VERSION);
    pacer_set_limits(&client->pacer, hello->job_limit, hello->inline_limit);
    request_destroy(client, &hello->request);
    return code;
}

static fftd_client *create_client(void)
{
    fftd_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    pthread_mutex_init(&client->lock, NULL);
    requests_init(&client->requests);
    descriptor_init(&client->descriptor);
    client->connection.socket = -1;
    client->loop.alarm = -1;
    return client;
}

static void destroy_client(fftd_client *client)
{
    requests_release(&client->requests);
    while (!LIST_EMPTY(&client->handles))
        handle_destroy(client, LIST_FIRST(&client->handles));
    connection_release(&client->connection);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

/* Descriptors are made and closed under the lock of a watched client, so that a fork() on another
 * thread cannot leave its child one that is not closed. */
static int open_client(fftd_client *client, const struct fftd_options *options)
{
    pthread_mutex_lock(&client->lock);
    bool failed = connection_open(&client->connection) || loop_open(&client->loop);
    pthread_mutex_unlock(&client->lock);
    if (failed || address_connect(client->connection.socket, options->address))
        return error_latest()->code;
    pthread_mutex_lock(&client->lock);
    int code = greet(client, options->name ? options->name : program_invocation_short_name);
    client_leave(client);
    return code;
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
    LIST_FOREACH (handle, &client->handles, link)
        close_once(&handle->descriptor);
}

const char *fftd_version(void)
{
    return FFTD_VERSION;
}
