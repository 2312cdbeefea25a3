#include "daemon/wire/wire.h"

#include <poll.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/session/handle.h"
#include "daemon/wire/frames.h"
#include "daemon/wire/reply.h"
#include "protocol/common/clock.h"
#include "protocol/common/cores.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define SEND_BUFFER_BYTES (1 << 20)
#define ZONE_BYTES 8192
#define LAST_FLUSH_NS NS_PER_S
/* One each way for libfftd's four connections. */
#define MOST_AUTO_COPIERS 8

static unsigned count_copiers(const struct settings *settings)
{
    if (settings->tcp_threads)
        return (unsigned)settings->tcp_threads;
    return cores_allow_polling() ? (unsigned)smaller(cores_usable() / 2, MOST_AUTO_COPIERS) : 0;
}

int wire_open(struct wire *wire, struct fault *fault)
{
    copiers_init(&wire->copiers, count_copiers(wire->service->settings), wakeup_notify,
                 wire->wakeup);
    TAILQ_INIT(&wire->connections);
    TAILQ_INIT(&wire->unsettled);
    TAILQ_INIT(&wire->awake_rings);
    TAILQ_INIT(&wire->leased_rings);
    return msgpack_zone_init(&wire->zone, ZONE_BYTES) ? 0 : fault_no_memory(fault);
}

void wire_close(struct wire *wire)
{
    msgpack_zone_destroy(&wire->zone);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = poll->data;
    connection_touch(connection);
    if (events & UV_WRITABLE)
        connection->is_blocked = false;
    /* libuv reports a hang-up as every event that was asked for, and an error by stopping. */
    if (status < 0 || events == UV_PRIORITIZED)
        connection_drop(connection, NULL);
    else if (events & UV_READABLE)
        inbox_read(connection);
}

static bool awaits_input(const struct connection *connection)
{
    const struct tasks *tasks = &connection->session.tasks;
    return inbox_is_partway(&connection->inbox) || tasks->receiving > 0 || tasks->stalled > 0;
}

/* The time left before the client has kept the daemon waiting for too long; UINT64_MAX if it does
 * not keep it waiting. */
static uint64_t patience_ms(const struct connection *connection, const char **cause)
{
    const struct settings *settings = connection->wire->service->settings;
    uint64_t now = running_clock_ms(connection->wire->clock), left = UINT64_MAX;
    if (connection_takes_input(connection) && awaits_input(connection)) {
        left = excess(connection->read_at + settings->read_timeout_ms, now);
        *cause = "a request stayed half sent for read_timeout";
    }
    uint64_t to_write = excess(connection->written_at + settings->write_timeout_ms, now);
    if (!outbox_is_empty(&connection->outbox) && to_write < left) {
        left = to_write;
        *cause = "it took none of its replies for write_timeout";
    }
    return left;
}

static void on_timer(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    const char *cause = NULL;
    if (patience_ms(connection, &cause) == 0)
        connection_drop(connection, cause);
    connection_touch(connection);
}

/* Returns the count, or -1. */
static int64_t write_outbox(struct connection *connection)
{
    int64_t count =
        outbox_flush(&connection->outbox, connection->socket, connection_copiers(connection));
    if (count > 0)
        ring_note_socket_write(connection);
    return count;
}

static void on_copied(struct socket_copy *copy)
{
    struct connection *connection = CONTAINER_OF(copy, struct connection, outbox.copy);
    int64_t count = outbox_end_copy(&connection->outbox);
    if (count < 0)
        connection_drop(connection, NULL);
    if (count > 0)
        connection->written_at = running_clock_ms(connection->wire->clock);
    connection->is_blocked = copy->error == EAGAIN;
    connection_touch(connection);
}

static void flush(struct connection *connection)
{
    struct outbox *outbox = &connection->outbox;
    uint64_t now = running_clock_ms(connection->wire->clock);
    if (outbox_is_full(outbox) || connection->inbox.is_held_back)
        connection->read_at = now;
    if (outbox->is_copying)
        return;
    if (!connection->is_broken && !connection->is_blocked) {
        bool was_waiting = connection->events & UV_WRITABLE;
        int64_t count = write_outbox(connection);
        if (count < 0)
            connection_drop(connection, NULL);
        if (count > 0 || !was_waiting)
            connection->written_at = now;
        connection->is_blocked = !outbox_is_empty(outbox);
    }
    if (connection->is_broken && !outbox->is_copying)
        outbox_clear(outbox);
}

static void watch(struct connection *connection)
{
    /* Urgent data never comes: asking for it makes the loop report a hang-up. */
    int events = connection->is_broken ? 0 : UV_PRIORITIZED;
    if (connection_takes_input(connection) && !connection->inbox.copy_block)
        events |= UV_READABLE;
    if (!outbox_is_empty(&connection->outbox) && !connection->outbox.is_copying)
        events |= UV_WRITABLE;
    if (events != connection->events)
        uv_poll_start(&connection->watched.poll, connection->events = events, on_ready);

    const char *cause;
    uint64_t left = patience_ms(connection, &cause);
    uv_timer_t *timer = &connection->watched.timer;
    if (left != UINT64_MAX &&
        (!uv_is_active((uv_handle_t *)timer) || left < uv_timer_get_due_in(timer)))
        uv_timer_start(timer, on_timer, left + 1, 0);
}

static void close_connection(struct connection *connection)
{
    struct wire *wire = connection->wire;
    TAILQ_REMOVE(&wire->connections, connection, link);
    watched_close(&connection->watched);
    credit_release(&connection->session);
    frames_release(connection);
    inbox_release(&connection->inbox, wire->loop);
    outbox_clear(&connection->outbox);
    if (peer_is_remote(&connection->session.peer) && !connection->is_broken)
        lingering_add(&wire->leaving, connection->socket,
                      wire->service->settings->write_timeout_ms);
    else
        descriptor_hang_up(wire->loop, connection->socket);
    ring_close(connection);
    session_close(&connection->session);
}

static void abort_what_cannot_finish(struct connection *connection)
{
    static const struct fault gone = { FAULT_CANCELLED, "the connection ended" };
    static const struct fault cut_short = { FAULT_INVALID, "bytes: the input ended early" };
    if (connection->session.is_ending)
        tasks_abort(&connection->session, SWEEP_ALL, &gone);
    else if (connection->inbox.has_ended)
        tasks_abort(&connection->session, SWEEP_WAITING, &cut_short);
}

static bool is_finished(const struct connection *connection)
{
    bool expects_nothing = connection->session.is_ending || connection->inbox.has_ended ||
                           connection->wire->service->phase >= PHASE_DRAINING;
    return expects_nothing && TAILQ_EMPTY(&connection->session.tasks.open) &&
           outbox_is_empty(&connection->outbox) && !connection->inbox.copy_block &&
           !connection->ring.lease;
}

static void settle(struct connection *connection)
{
    /* A success in the ring must be there before any later reply on the socket. */
    ring_settle(connection);
    flush(connection);
    if (connection->inbox.is_held_back)
        inbox_read(connection);
    abort_what_cannot_finish(connection);
    credit_resume_chores(&connection->session);
    ring_settle(connection);
    bool has_finished = is_finished(connection);
    connection->session.is_ending |= has_finished;
    if (has_finished && handles_free_all(&connection->session))
        close_connection(connection);
    else
        watch(connection);
}

void wire_settle_all(struct wire *wire)
{
    for (struct connection *connection; (connection = TAILQ_FIRST(&wire->unsettled));) {
        TAILQ_REMOVE(&wire->unsettled, connection, unsettled_link);
        settle(connection);
        connection->is_unsettled = false;
    }
}

static void wake(struct session *session)
{
    connection_touch(connection_of(session));
}

static const struct transport transport = { .reply = reply_send,
                                            .complete = ring_complete,
                                            .refuse = reply_refuse,
                                            .stop_receiving = frames_stop_receiving,
                                            .wake = wake };

struct connection *wire_accept(struct wire *wire, int socket, const struct peer *peer)
{
    int send_buffer = SEND_BUFFER_BYTES;
    struct fault fault;
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection || !watched_open(&connection->watched, wire->loop, socket, connection)) {
        log_limited(LOG_LEVEL_WARNING, "out of memory for a new connection");
        free(connection);
        descriptor_hang_up(wire->loop, socket);
        return NULL;
    }
    connection->wire = wire;
    connection->socket = socket;
    outbox_init(&connection->outbox, on_copied);
    TAILQ_INSERT_TAIL(&wire->connections, connection, link);
    connection_touch(connection);
    /* TCP sizes its buffer to the link, unless it is given a size. */
    if (!peer_is_remote(peer))
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &send_buffer, sizeof send_buffer);
    if (session_open(&connection->session, wire->service, &transport, peer, &fault))
        connection_refuse(connection, &fault);
    return connection;
}

/* Returns whether exiting would now lose none of its replies. */
static bool flush_last(struct connection *connection)
{
    ring_settle(connection);
    if (connection->outbox.is_copying)
        outbox_end_copy(&connection->outbox);
    if (connection->is_broken || write_outbox(connection) < 0)
        return true;
    bool is_sent = outbox_is_empty(&connection->outbox);
    if (!peer_is_remote(&connection->session.peer))
        return is_sent;
    if (is_sent)
        shutdown(connection->socket, SHUT_WR);
    return linger_discard(connection->socket) && is_sent;
}

static bool flush_all(struct wire *wire)
{
    bool is_done = lingering_discard_all(&wire->leaving);
    for (struct connection *connection = TAILQ_FIRST(&wire->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        is_done &= flush_last(connection);
    return is_done;
}

void wire_fail_all(struct wire *wire, const struct fault *fault)
{
    copiers_stop(&wire->copiers);
    for (struct connection *connection = TAILQ_FIRST(&wire->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        for (struct task *task = TAILQ_FIRST(&connection->session.tasks.open); task;
             task = TAILQ_NEXT(task, link))
            session_refuse(&connection->session, &task->id, fault);
    for (uint64_t end = clock_ns() + LAST_FLUSH_NS; !flush_all(wire) && clock_ns() < end;)
        poll(NULL, 0, 1);
}
