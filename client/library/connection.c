#include "client/library/connection.h"

#include <sys/socket.h>

#include "client/library/client.h"
#include "client/library/clock.h"
#include "client/library/error.h"

/* How long a peer that broke the protocol, and so may never close, can hold up the outcomes. */
#define CLOSING_NS (5 * CLOCK_SECOND)

/* Fewer wake-ups for inline samples. The kernel caps it at net.core.wmem_max. */
static const int send_buffer_bytes = 1 << 20;

int connection_open(struct connection *connection)
{
    connection->receiver.zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    if (!connection->receiver.zone)
        return fault_no_memory(error_latest());
    /* Blocking, so that connect() waits out a full backlog. Reads and writes pass MSG_DONTWAIT. */
    connection->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection->socket < 0)
        return error_from_errno("make a socket");
    setsockopt(connection->socket, SOL_SOCKET, SO_SNDBUF, &send_buffer_bytes,
               sizeof send_buffer_bytes);
    return 0;
}

void connection_release(struct connection *connection)
{
    msgpack_zone_free(connection->receiver.zone);
    writer_release(&connection->sender.map);
}

int connection_check(const struct connection *connection, struct fault *fault)
{
    if (connection->state == CONNECTION_OPEN)
        return 0;
    return fault_set(fault, FAULT_DISCONNECTED, "not connected: %s", connection->cause.message);
}

static void finish_closing(fftd_client *client)
{
    struct connection *connection = &client->connection;
    connection->state = CONNECTION_CLOSED;
    connection->sender.request = connection->receiver.request = NULL;
    shutdown(connection->socket, SHUT_RDWR);
    requests_fail(client, &connection->cause);
}

/* An outcome gives a job's memory back to the caller, so it must wait for the daemon's last write
 * there, which the daemon marks by closing its side. */
static void give_up(fftd_client *client, const struct fault *cause, bool daemon_closed)
{
    struct connection *connection = &client->connection;
    connection->cause = *cause;
    if (daemon_closed || !requests_write_shared_memory(&client->requests)) {
        finish_closing(client);
        return;
    }
    connection->state = CONNECTION_CLOSING;
    connection->close_at = clock_now() + CLOSING_NS;
    shutdown(connection->socket, SHUT_WR);
}

void connection_send(fftd_client *client)
{
    struct fault fault;
    if (client->connection.state != CONNECTION_OPEN)
        return;
    pacer_resume_if_due(&client->pacer);
    if (sender_write(client, &fault))
        give_up(client, &fault, false);
}

bool connection_exchange(fftd_client *client)
{
    struct connection *connection = &client->connection;
    struct fault fault;
    enum reception reception = RECEPTION_DRAINED;
    if (connection->state == CONNECTION_OPEN) {
        reception = receiver_read(client, &fault);
        if (reception >= RECEPTION_BROKEN)
            give_up(client, &fault, reception == RECEPTION_ENDED);
        connection_send(client);
    } else if (connection->state == CONNECTION_CLOSING) {
        reception = receiver_discard(client, &fault);
        if (reception >= RECEPTION_BROKEN || clock_now() >= connection->close_at)
            finish_closing(client);
    }
    return reception == RECEPTION_MORE;
}

struct interest connection_interest(const fftd_client *client)
{
    const struct connection *connection = &client->connection;
    struct interest interest = { .read = connection->state != CONNECTION_CLOSED,
                                 .deadline = CLOCK_NEVER };
    if (connection->state == CONNECTION_CLOSING)
        interest.deadline = connection->close_at;
    if (connection->state != CONNECTION_OPEN)
        return interest;
    interest.write = sender_has_work(client);
    const struct request_list *lanes = client->requests.lanes;
    if (client->pacer.resume_at &&
        !(TAILQ_EMPTY(&lanes[LANE_RETRIED]) && TAILQ_EMPTY(&lanes[LANE_JOBS])))
        interest.deadline = client->pacer.resume_at;
    return interest;
}
