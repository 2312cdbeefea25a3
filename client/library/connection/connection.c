#include "client/library/connection/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include "client/library/close.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

/* How long a peer that is given up, and may never close, can hold up the outcomes. */
#define CLOSING_NS (5 * NS_PER_S)

int connection_init(struct connection *connection, struct requests *requests, struct copier *copier,
                    request_hook *on_done)
{
    connection->copier = copier;
    connection->requests = requests;
    connection->on_done = on_done;
    connection->socket = connection->ring.descriptor = connection->staging.descriptor = -1;
    queues_init(&connection->queues);
    connection->receiver.zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    bool is_ready = connection->receiver.zone && sender_init(&connection->sender);
    return is_ready ? 0 : fault_no_memory(error_latest());
}

void connection_release(struct connection *connection)
{
    if (connection->receiver.zone)
        msgpack_zone_free(connection->receiver.zone);
    writer_release(&connection->sender.map);
    writer_release(&connection->sender.batch);
    staging_destroy(&connection->staging);
    ring_end_poll(&connection->ring); /* a fork leaves the polling thread behind */
    ring_close(&connection->ring);
}

void connection_close_descriptors(struct connection *connection)
{
    close_once(&connection->socket);
    close_once(&connection->ring.descriptor);
    close_once(&connection->staging.descriptor);
}

int connection_dial(struct connection *connection, struct address *address, unsigned attempt,
                    uint64_t answer_by)
{
    if (address_dial(address, attempt, &connection->socket, &connection->cause))
        return connection->cause.code;
    connection->serial++;
    connection->state = CONNECTION_HANDSHAKE;
    connection->close_at = answer_by;
    return 0;
}

void connection_reset_on_close(struct connection *connection)
{
    const struct linger at_once = { .l_onoff = 1, .l_linger = 0 };
    setsockopt(connection->socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void connection_drain(struct connection *connection, const struct fault *cause)
{
    if (connection->state == CONNECTION_DRAINING)
        return;
    /* A request that came without a hello would be denied, which is final. */
    connection->sender.peer_closed |= connection->state == CONNECTION_HANDSHAKE;
    connection->state = CONNECTION_DRAINING;
    connection->cause = *cause;
}

int connection_check(const struct connection *connection, struct fault *fault)
{
    if (connection->state != CONNECTION_CLOSED)
        return 0;
    return fault_set(fault, FAULT_DISCONNECTED, "not connected: %s", connection->cause.message);
}

void connection_hang_up(struct connection *connection)
{
    /* Closing alone would not end it while another thread polls it. */
    shutdown(connection->socket, SHUT_RDWR);
    close(connection->socket);
    connection->socket = -1;
    connection->state = CONNECTION_ABSENT;
    connection->sender.request = connection->receiver.request = NULL;
    connection->sender.peer_closed = false;
    connection->sender.batch.size = connection->sender.batch_sent = 0;
    connection->receiver.samples_left = connection->receiver.held = 0;
    connection->features = 0;
    connection->sequence = 0;
    TAILQ_INIT(&connection->queues.wrapped);
    staging_close(&connection->staging);
    ring_close(&connection->ring);
}

/* A job's memory goes back to the caller or on to another daemon, so it must wait for this one's
 * last write there, which it marks by closing its side. */
static enum connection_event end(struct connection *connection, bool daemon_closed)
{
    if (daemon_closed || !queues_write_shared_memory(&connection->queues))
        return CONNECTION_ENDED;
    connection->state = CONNECTION_CLOSING;
    connection->close_at = clock_ns() + CLOSING_NS;
    shutdown(connection->socket, SHUT_WR);
    return CONNECTION_QUIET;
}

static enum connection_event end_for(struct connection *connection, const struct fault *cause,
                                     bool daemon_closed)
{
    /* What a leaving daemon said tells more than that it left. */
    if (connection->state != CONNECTION_DRAINING || cause->code != FAULT_DISCONNECTED)
        connection->cause = *cause;
    return end(connection, daemon_closed);
}

bool connection_is_between_steps(const struct connection *connection)
{
    enum connection_state state = connection->state;
    const struct queues *queues = &connection->queues;
    /* A stopping daemon still has to hand over what it flushes from the streams. */
    if (state == CONNECTION_DRAINING)
        return !queues_await_long_poll(queues) && !queues_await_answer(queues);
    bool is_behind = state == CONNECTION_READY && connection->lacks_handles;
    return (is_behind || state == CONNECTION_RESTORING) && !queues_hold_up_restoring(queues);
}

enum connection_event connection_end_if_drained(struct connection *connection)
{
    if (connection->state != CONNECTION_DRAINING || !connection_is_between_steps(connection))
        return CONNECTION_QUIET;
    return end(connection, false);
}

enum connection_event connection_write(struct connection *connection)
{
    if (!connection_is_open(connection))
        return CONNECTION_QUIET;
    struct fault fault;
    pacer_resume_if_due(&connection->pacer);
    transfers_advance(connection);
    return sender_write(connection, &fault) ? end_for(connection, &fault, false) : CONNECTION_QUIET;
}

static bool has_time_limit(const struct connection *connection)
{
    return connection->state == CONNECTION_HANDSHAKE || connection->state == CONNECTION_CLOSING;
}

enum connection_event connection_read(struct connection *connection)
{
    struct fault fault;
    enum reception reception = RECEPTION_DRAINED;
    if (connection_is_open(connection)) {
        reception = receiver_read(connection, &fault);
        if (reception >= RECEPTION_BROKEN)
            return end_for(connection, &fault, reception == RECEPTION_ENDED);
    } else if (connection->state == CONNECTION_CLOSING) {
        reception = receiver_discard(connection, &fault);
        if (reception >= RECEPTION_BROKEN)
            return CONNECTION_ENDED;
    }
    if (has_time_limit(connection) && clock_ns() >= connection->close_at)
        return connection->state == CONNECTION_CLOSING ? CONNECTION_ENDED : CONNECTION_TIMED_OUT;
    return reception == RECEPTION_MORE ? CONNECTION_HAS_MORE : CONNECTION_QUIET;
}

struct interest connection_interest(const struct connection *connection)
{
    /* Taken first, so that work that becomes due meanwhile shows in `write`. */
    uint64_t deadline = staging_deadline(&connection->staging);
    struct interest interest = { .serial = connection->socket < 0 ? 0 : connection->serial,
                                 .write =
                                     connection_is_open(connection) && sender_has_work(connection),
                                 .deadline = deadline };
    if (has_time_limit(connection))
        interest.deadline = connection->close_at;
    if (connection_is_open(connection) && connection->pacer.resume_at &&
        queues_are_queued(&connection->queues))
        interest.deadline = smaller(interest.deadline, connection->pacer.resume_at);
    /* Each call copies only a round, so that timeouts hold and other threads get their turn. */
    if (connection_is_open(connection) &&
        (transfers_have_work(connection) || sender_has_bulk(connection)))
        interest.deadline = smaller(interest.deadline, clock_ns());
    return interest;
}

bool connection_arm(struct connection *connection)
{
    return !connection_is_open(connection) || ring_arm(&connection->ring);
}

bool connection_polls_ring(const struct connection *connection)
{
    return connection->ring.is_open && connection_is_open(connection) &&
           !sender_has_work(connection);
}
