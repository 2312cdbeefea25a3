#include "client/library/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include "client/library/client.h"
#include "client/library/clock.h"
#include "client/library/error.h"

/* How long a peer that is given up, and may never close, can hold up the outcomes. */
#define CLOSING_NS (5 * CLOCK_SECOND)

/* Fewer wake-ups for inline samples. The kernel caps it at net.core.wmem_max. */
static const int send_buffer_bytes = 1 << 20;

int connection_init(struct connection *connection, const char *address)
{
    connection->receiver.zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    if (!connection->receiver.zone)
        return fault_no_memory(error_latest());
    return address_parse(&connection->address, address, error_latest());
}

void connection_release(struct connection *connection)
{
    if (connection->receiver.zone)
        msgpack_zone_free(connection->receiver.zone);
    writer_release(&connection->sender.map);
    writer_release(&connection->sender.batch);
}

int connection_dial(struct connection *connection, uint64_t answer_by)
{
    int peer = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (peer < 0)
        return error_describe_errno(&connection->cause, "make a socket");
    int code = address_connect(peer, &connection->address, &connection->cause);
    if (code) {
        close(peer);
        return code;
    }
    setsockopt(peer, SOL_SOCKET, SO_SNDBUF, &send_buffer_bytes, sizeof send_buffer_bytes);
    connection->socket = peer;
    connection->serial++;
    connection->state = CONNECTION_GREETING;
    connection->close_at = answer_by;
    return 0;
}

void connection_drain(struct connection *connection, const struct fault *cause)
{
    if (connection->state == CONNECTION_DRAINING)
        return;
    connection->state = CONNECTION_DRAINING;
    connection->cause = *cause;
}

int connection_check(const struct connection *connection, struct fault *fault)
{
    if (connection->state != CONNECTION_CLOSED)
        return 0;
    return fault_set(fault, FAULT_DISCONNECTED, "not connected: %s", connection->cause.message);
}

static void hang_up(fftd_client *client)
{
    struct connection *connection = &client->connection;
    descriptor_forget_socket(client);
    /* Closing alone would not end it while another thread polls it. */
    shutdown(connection->socket, SHUT_RDWR);
    close(connection->socket);
    connection->socket = -1;
    connection->state = CONNECTION_ABSENT;
    connection->sender.request = connection->receiver.request = NULL;
    connection->sender.refused = false;
    connection->sender.batch.size = connection->sender.batch_sent = 0;
    connection->receiver.samples_left = connection->receiver.held = 0;
}

/* A job's memory goes back to the caller or on to another daemon, so it must wait for this one's
 * last write there, which it marks by closing its side. */
static void end(fftd_client *client, bool daemon_closed)
{
    struct connection *connection = &client->connection;
    if (daemon_closed || !requests_write_shared_memory(&client->requests)) {
        hang_up(client);
        recovery_ended(client);
        return;
    }
    connection->state = CONNECTION_CLOSING;
    connection->close_at = clock_now() + CLOSING_NS;
    shutdown(connection->socket, SHUT_WR);
}

static void end_for(fftd_client *client, const struct fault *cause, bool daemon_closed)
{
    /* What a leaving daemon said tells more than that it left. */
    if (client->connection.state != CONNECTION_DRAINING || cause->code != FAULT_DISCONNECTED)
        client->connection.cause = *cause;
    end(client, daemon_closed);
}

static bool is_talking(const struct connection *connection)
{
    return connection->state > CONNECTION_ABSENT && connection->state < CONNECTION_CLOSING;
}

static void send_queued(fftd_client *client)
{
    struct fault fault;
    pacer_resume_if_due(&client->pacer);
    if (sender_write(client, &fault))
        end_for(client, &fault, false);
}

/* Whether a connection can take its next step with nothing more from the daemon. */
static bool is_between_steps(const fftd_client *client)
{
    enum connection_state state = client->connection.state;
    /* A stopping daemon still has to hand over what it flushes from the streams. */
    bool is_drained = state == CONNECTION_DRAINING && !requests_await_standing(&client->requests);
    return (is_drained || state == CONNECTION_RESTORING) &&
           !requests_await_answer(&client->requests);
}

void connection_send(fftd_client *client)
{
    struct connection *connection = &client->connection;
    client->jobs_held = 0;
    do {
        if (connection->state == CONNECTION_DRAINING && is_between_steps(client))
            end(client, false);
        if (connection->state != CONNECTION_READY)
            recovery_advance(client);
        if (is_talking(connection))
            send_queued(client);
    } while (is_between_steps(client));
}

static void close_if_due(fftd_client *client)
{
    struct connection *connection = &client->connection;
    if (connection->state == CONNECTION_CLOSING && clock_now() >= connection->close_at) {
        end(client, true);
    } else if (connection->state == CONNECTION_GREETING && clock_now() >= connection->close_at) {
        fault_set(&connection->cause, FAULT_UNREACHABLE,
                  "the socket is there, but the daemon behind it is not ready");
        hang_up(client);
        recovery_give_up(client);
    }
}

bool connection_exchange(fftd_client *client)
{
    struct connection *connection = &client->connection;
    struct fault fault;
    enum reception reception = RECEPTION_DRAINED;
    if (is_talking(connection)) {
        reception = receiver_read(client, &fault);
        if (reception >= RECEPTION_BROKEN)
            end_for(client, &fault, reception == RECEPTION_ENDED);
    } else if (connection->state == CONNECTION_CLOSING) {
        reception = receiver_discard(client, &fault);
        if (reception >= RECEPTION_BROKEN)
            end(client, true);
    }
    close_if_due(client);
    connection_send(client);
    return reception == RECEPTION_MORE;
}

struct interest connection_interest(const fftd_client *client)
{
    const struct connection *connection = &client->connection;
    struct interest interest = { .serial = connection->socket < 0 ? 0 : connection->serial,
                                 .write = is_talking(connection) && sender_has_work(client),
                                 .deadline = CLOCK_NEVER };
    if (connection->state == CONNECTION_ABSENT)
        interest.deadline = recovery_deadline(client);
    else if (connection->state == CONNECTION_GREETING || connection->state == CONNECTION_CLOSING)
        interest.deadline = connection->close_at;
    if (is_talking(connection) && client->pacer.resume_at && requests_are_queued(&client->requests))
        interest.deadline = clock_least(interest.deadline, client->pacer.resume_at);
    return interest;
}
