#include "daemon/life/stop.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/life/systemd.h"
#include "daemon/log.h"
#include "daemon/log_writer.h"
#include "daemon/net/reply.h"
#include "protocol/common/clock.h"

/* How long cancelled chunks get to finish, and clients to take their last replies. */
#define GRACE_MS 2000
#define FAREWELL_NS NS_PER_S

static const struct fault stopping = { FAULT_STOPPING, "the daemon is stopping" };

/* Returns whether exiting would now lose none of its replies. */
static bool flush(struct connection *connection)
{
    if (connection->is_deaf || outbox_flush(&connection->outbox, connection->socket) < 0)
        return true;
    bool is_sent = outbox_is_empty(&connection->outbox);
    if (!peer_is_remote(&connection->peer))
        return is_sent;
    if (is_sent)
        shutdown(connection->socket, SHUT_WR);
    return linger_discard(connection->socket) && is_sent;
}

static bool flush_all(struct server *server)
{
    bool is_done = lingering_discard_all(&server->gate.leaving);
    for (struct connection *connection = TAILQ_FIRST(&server->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        is_done &= flush(connection);
    return is_done;
}

static _Noreturn void leave(struct server *server, const struct fault *fault, int status)
{
    listener_close(&server->listener);
    gate_close(&server->gate);
    for (struct connection *connection = TAILQ_FIRST(&server->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        for (struct task *task = TAILQ_FIRST(&connection->tasks.open); task;
             task = TAILQ_NEXT(task, link))
            reply_error(connection, &task->id, fault);
    for (uint64_t end = clock_ns() + FAREWELL_NS; !flush_all(server) && clock_ns() < end;)
        poll(NULL, 0, 1);
    log_writer_stop();
    /* Other threads may be stuck in the driver, where exit handlers would wait for them. */
    _exit(status);
}

void stop_report(const struct fault *fault)
{
    log_line(LOG_LEVEL_ERROR, "%s", fault->message);
    systemd_tell("", fault->message);
}

void stop_at_once(struct server *server, const struct fault *fault)
{
    stop_report(fault);
    leave(server, fault, EXIT_FAILURE);
}

static void on_grace_over(uv_timer_t *timer)
{
    struct server *server = timer->data;
    log_line(LOG_LEVEL_WARNING, "exiting without waiting for the remaining work");
    leave(server, &stopping, server->exit_status);
}

static void on_deadline(uv_timer_t *timer)
{
    struct server *server = timer->data;
    server->phase = PHASE_ABORTING;
    for (struct connection *connection = TAILQ_FIRST(&server->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        tasks_abort(connection, SWEEP_ALL, &stopping);
    uv_timer_start(timer, on_grace_over, GRACE_MS, 0);
}

void stop_gracefully(struct server *server)
{
    if (server->phase == PHASE_DRAINING)
        on_deadline(&server->deadline);
    if (server->phase >= PHASE_DRAINING)
        return;
    server->phase = PHASE_DRAINING;
    if (server->exit_status == EXIT_SUCCESS)
        systemd_tell("STOPPING=1", "Finishing the jobs that were accepted");
    listener_close(&server->listener);
    gate_close(&server->gate);
    warmup_abort(&server->warmup, &stopping);
    for (struct connection *connection = TAILQ_FIRST(&server->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        tasks_drain(connection);
    uv_timer_start(&server->deadline, on_deadline, server->settings.stop_timeout_ms, 0);
}

void stop_for_fault(struct server *server, const struct fault *fault)
{
    stop_report(fault);
    server->exit_status = EXIT_FAILURE;
    stop_gracefully(server);
}

bool stop_is_complete(struct server *server)
{
    if (server->phase < PHASE_DRAINING || !TAILQ_EMPTY(&server->connections) ||
        server->gate.leaving.count > 0 || server->warmup.is_running || server->self_test.is_running)
        return false;
    staging_release_all(&server->staging);
    if (server->pinner.unfinished > 0)
        return false;
    /* Nobody waits for a plan that is still being built, and it may never be. */
    if (engine_is_planning(&server->engine))
        leave(server, &stopping, server->exit_status);
    return true;
}
