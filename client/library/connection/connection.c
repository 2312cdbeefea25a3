#include "client/library/connection/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include "client/library/calls/client.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

/* How long a peer that is given up, and may never close, can hold up the outcomes. */
#define CLOSING_NS (5 * NS_PER_S)

int connection_init(struct connection *connection, int64_t reconnect_ms)
{
    queues_init(&connection->queues);
    connection->receiver.zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    if (!connection->receiver.zone)
        return fault_no_memory(error_latest());
    return recovery_init(&connection->recovery, reconnect_ms);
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
    if (address_dial(&connection->client->address, connection->dials++, &connection->socket,
                     &connection->cause))
        return connection->cause.code;
    connection->serial++;
    connection->state = CONNECTION_HANDSHAKE;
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

static void hang_up(struct connection *connection)
{
    descriptor_forget_socket(connection);
    /* Closing alone would not end it while another thread polls it. */
    shutdown(connection->socket, SHUT_RDWR);
    close(connection->socket);
    connection->socket = -1;
    connection->state = CONNECTION_ABSENT;
    connection->sender.request = connection->receiver.request = NULL;
    connection->sender.peer_closed = false;
    connection->sender.batch.size = connection->sender.batch_sent = 0;
    connection->receiver.samples_left = connection->receiver.held = 0;
}

/* A job's memory goes back to the caller or on to another daemon, so it must wait for this one's
 * last write there, which it marks by closing its side. */
static void end(struct connection *connection, bool daemon_closed)
{
    if (daemon_closed || !queues_write_shared_memory(&connection->queues)) {
        hang_up(connection);
        recovery_ended(connection);
        return;
    }
    connection->state = CONNECTION_CLOSING;
    connection->close_at = clock_ns() + CLOSING_NS;
    shutdown(connection->socket, SHUT_WR);
}

static void end_for(struct connection *connection, const struct fault *cause, bool daemon_closed)
{
    /* What a leaving daemon said tells more than that it left. */
    if (connection->state != CONNECTION_DRAINING || cause->code != FAULT_DISCONNECTED)
        connection->cause = *cause;
    end(connection, daemon_closed);
}

static bool is_talking(const struct connection *connection)
{
    return connection->state > CONNECTION_ABSENT && connection->state < CONNECTION_CLOSING;
}

static void send_queued(struct connection *connection)
{
    struct fault fault;
    pacer_resume_if_due(&connection->pacer);
    if (sender_write(connection, &fault))
        end_for(connection, &fault, false);
}

/* Whether a connection can take its next step with nothing more from the daemon. */
static bool is_between_steps(const struct connection *connection)
{
    enum connection_state state = connection->state;
    /* A stopping daemon still has to hand over what it flushes from the streams. */
    bool is_drained = state == CONNECTION_DRAINING && !queues_await_long_poll(&connection->queues);
    bool is_behind = state == CONNECTION_READY && connection->lacks_handles;
    return (is_drained || is_behind || state == CONNECTION_RESTORING) &&
           !queues_await_answer(&connection->queues);
}

void connection_send(struct connection *connection)
{
    do {
        if (connection->state == CONNECTION_DRAINING && is_between_steps(connection))
            end(connection, false);
        if (connection->state == CONNECTION_READY && is_between_steps(connection))
            connection->state = CONNECTION_RESTORING;
        if (connection->state != CONNECTION_READY)
            recovery_advance(connection);
        if (is_talking(connection))
            send_queued(connection);
    } while (is_between_steps(connection));
}

static void close_if_due(struct connection *connection)
{
    if (connection->state == CONNECTION_CLOSING && clock_ns() >= connection->close_at) {
        end(connection, true);
    } else if (connection->state == CONNECTION_HANDSHAKE && clock_ns() >= connection->close_at) {
        fault_set(&connection->cause, FAULT_UNREACHABLE,
                  connection->client->address.is_tcp
                      ? "the host is silent, or its daemon is not ready"
                      : "the socket is there, but the daemon behind it is not ready");
        hang_up(connection);
        recovery_unanswered(connection);
    }
}

bool connection_exchange(struct connection *connection)
{
    struct fault fault;
    enum reception reception = RECEPTION_DRAINED;
    if (is_talking(connection)) {
        reception = receiver_read(connection, &fault);
        if (reception >= RECEPTION_BROKEN)
            end_for(connection, &fault, reception == RECEPTION_ENDED);
    } else if (connection->state == CONNECTION_CLOSING) {
        reception = receiver_discard(connection, &fault);
        if (reception >= RECEPTION_BROKEN)
            end(connection, true);
    }
    close_if_due(connection);
    connection_send(connection);
    return reception == RECEPTION_MORE;
}

struct interest connection_interest(const struct connection *connection)
{
    struct interest interest = { .serial = connection->socket < 0 ? 0 : connection->serial,
                                 .write = is_talking(connection) && sender_has_work(connection),
                                 .deadline = CLOCK_NEVER };
    if (connection->state == CONNECTION_ABSENT)
        interest.deadline = recovery_deadline(connection);
    else if (connection->state == CONNECTION_HANDSHAKE || connection->state == CONNECTION_CLOSING)
        interest.deadline = connection->close_at;
    if (is_talking(connection) && connection->pacer.resume_at &&
        queues_are_queued(&connection->queues))
        interest.deadline = smaller(interest.deadline, connection->pacer.resume_at);
    return interest;
}
