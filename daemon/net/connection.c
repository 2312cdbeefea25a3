#include "daemon/net/connection.h"

#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/net/reply.h"
#include "daemon/ops/handle.h"
#include "daemon/server.h"
#include "protocol/common/sizes.h"
#include "protocol/common/text.h"

#define SEND_BUFFER_BYTES (1 << 20)

void connection_touch(struct connection *connection)
{
    if (!connection->is_unsettled)
        TAILQ_INSERT_TAIL(&connection->server->unsettled, connection, unsettled_link);
    connection->is_unsettled = true;
}

bool connection_takes_input(const struct connection *connection)
{
    return !connection->is_ending && !connection->inbox.has_ended &&
           !outbox_is_full(&connection->outbox);
}

static void end(struct connection *connection, const char *cause)
{
    if (cause && !connection->is_ending)
        log_limited(LOG_LEVEL_WARNING, "closing the connection of %s: %s",
                    peer_describe(&connection->peer).text, cause);
    connection->is_ending = true;
    connection_touch(connection);
}

void connection_refuse(struct connection *connection, const struct fault *fault)
{
    reply_error(connection, NULL, fault);
    end(connection, fault->message);
}

void connection_drop(struct connection *connection, const char *cause)
{
    connection->is_deaf = true;
    end(connection, cause);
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
    return inbox_is_partway(&connection->inbox) || connection->tasks.receiving > 0;
}

/* The time left before the client has kept the daemon waiting for too long; UINT64_MAX if it does
 * not keep it waiting. */
static uint64_t patience_ms(const struct connection *connection, const char **cause)
{
    const struct settings *settings = &connection->server->settings;
    uint64_t now = watchdog_clock_ms(&connection->server->watchdog), left = UINT64_MAX;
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

static void flush(struct connection *connection)
{
    struct outbox *outbox = &connection->outbox;
    uint64_t now = watchdog_clock_ms(&connection->server->watchdog);
    if (outbox_is_full(outbox) || connection->inbox.is_held_back)
        connection->read_at = now;
    if (!connection->is_deaf && !connection->is_blocked) {
        bool was_waiting = connection->events & UV_WRITABLE;
        int64_t count = outbox_flush(outbox, connection->socket);
        if (count < 0)
            connection_drop(connection, NULL);
        if (count > 0 || !was_waiting)
            connection->written_at = now;
        connection->is_blocked = !outbox_is_empty(outbox);
    }
    if (connection->is_deaf)
        outbox_clear(outbox);
}

static void watch(struct connection *connection)
{
    /* Urgent data never comes: asking for it makes the loop report a hang-up. */
    int events = connection->is_deaf ? 0 : UV_PRIORITIZED;
    if (connection_takes_input(connection))
        events |= UV_READABLE;
    if (!outbox_is_empty(&connection->outbox))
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
    struct server *server = connection->server;
    TAILQ_REMOVE(&server->connections, connection, link);
    watched_close(&connection->watched);
    credit_release(connection);
    tasks_release(&connection->tasks);
    inbox_release(&connection->inbox, &server->loop);
    outbox_clear(&connection->outbox);
    if (peer_is_remote(&connection->peer) && !connection->is_deaf)
        lingering_add(&server->gate.leaving, connection->socket, server->settings.write_timeout_ms);
    else
        descriptor_hang_up(&server->loop, connection->socket);
    if (connection->account)
        account_close(connection->account);
}

static void abort_what_cannot_finish(struct connection *connection)
{
    static const struct fault gone = { FAULT_CANCELLED, "the connection ended" };
    static const struct fault cut_short = { FAULT_INVALID, "bytes: the input ended early" };
    if (connection->is_ending)
        tasks_abort(connection, SWEEP_ALL, &gone);
    else if (connection->inbox.has_ended)
        tasks_abort(connection, SWEEP_WAITING, &cut_short);
}

static bool is_finished(const struct connection *connection)
{
    bool expects_nothing = connection->is_ending || connection->inbox.has_ended ||
                           connection->server->phase >= PHASE_DRAINING;
    return expects_nothing && TAILQ_EMPTY(&connection->tasks.open) &&
           outbox_is_empty(&connection->outbox);
}

static void settle(struct connection *connection)
{
    flush(connection);
    if (connection->inbox.is_held_back)
        inbox_read(connection);
    abort_what_cannot_finish(connection);
    credit_resume_chores(connection);
    bool has_finished = is_finished(connection);
    connection->is_ending |= has_finished;
    if (has_finished && handles_free_all(connection))
        close_connection(connection);
    else
        watch(connection);
}

void connection_settle_all(struct server *server)
{
    for (struct connection *connection; (connection = TAILQ_FIRST(&server->unsettled));) {
        TAILQ_REMOVE(&server->unsettled, connection, unsettled_link);
        settle(connection);
        connection->is_unsettled = false;
    }
}

void connection_set_name(struct connection *connection, const char *name, size_t length)
{
    struct peer *peer = &connection->peer;
    text_copy_printable(peer->name, sizeof peer->name, name, length);
    share_set_client(&connection->server->engine.scheduler, &connection->account->share,
                     peer_describe(peer).text);
}

static void admit(struct connection *connection)
{
    int send_buffer = SEND_BUFFER_BYTES;
    struct fault fault;
    /* TCP sizes its buffer to the link, unless it is given a size. */
    if (!peer_is_remote(&connection->peer))
        setsockopt(connection->socket, SOL_SOCKET, SO_SNDBUF, &send_buffer, sizeof send_buffer);
    if (account_open(&connection->server->ledger, connection->peer.user_id, &connection->account,
                     &fault))
        connection_refuse(connection, &fault);
    else
        connection_set_name(connection, "", 0);
}

struct connection *connection_open(struct server *server, int socket, const struct peer *peer)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection || !watched_open(&connection->watched, &server->loop, socket, connection)) {
        log_limited(LOG_LEVEL_WARNING, "out of memory for a new connection");
        free(connection);
        descriptor_hang_up(&server->loop, socket);
        return NULL;
    }
    connection->server = server;
    connection->number = ++server->tally.connections;
    connection->socket = socket;
    connection->peer = *peer;
    outbox_init(&connection->outbox);
    TAILQ_INIT(&connection->tasks.open);
    TAILQ_INIT(&connection->credit.chores);
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    connection_touch(connection);
    admit(connection);
    return connection;
}
