#include "client/library/connection/hello.h"

#include "client/library/calls/client.h"

struct hello {
    struct request request;
    uint64_t protocol, job_limit, inline_limit;
};

static void write_hello(const struct request *request, struct writer *writer)
{
    const fftd_client *client = request->connection->client;
    writer_text(writer, "name", client->name);
    if (client->address.is_tcp)
        writer_text(writer, "token", client->token);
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

static void on_answer(fftd_client *client, struct request *request)
{
    const struct hello *hello = (const struct hello *)request;
    struct connection *connection = request->connection;
    (void)client;
    if (connection->state != CONNECTION_HANDSHAKE)
        return;
    if (!request->fault.code && hello->protocol < PROTOCOL_VERSION)
        fault_set(&request->fault, FAULT_PROTOCOL,
                  "hello: the peer does not speak version %d of fftd's protocol", PROTOCOL_VERSION);
    if (request->fault.code) {
        connection_drain(connection, &request->fault);
        return;
    }
    pacer_set_limits(&connection->pacer, hello->job_limit, hello->inline_limit);
    recovery_greeted(connection);
}

bool hello_queue(struct connection *connection)
{
    struct hello *hello = (struct hello *)request_create(connection, &hello_kind);
    if (!hello)
        return false;
    request_queue_setup(connection->client, &hello->request, on_answer);
    return true;
}
