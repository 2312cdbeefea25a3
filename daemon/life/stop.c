#include "daemon/life/stop.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/log_writer.h"
#include "daemon/base/systemd.h"

/* How long cancelled chunks get to finish, and clients to take their last replies. */
#define GRACE_MS 2000

static const struct fault stopping = { FAULT_STOPPING, "the daemon is stopping" };

static _Noreturn void leave(struct server *server, const struct fault *fault, int status)
{
    listener_close(&server->listener);
    gate_close(&server->gate);
    wire_fail_all(&server->wire, fault);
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
    server->service.phase = PHASE_ABORTING;
    for (struct connection *connection = TAILQ_FIRST(&server->wire.connections); connection;
         connection = TAILQ_NEXT(connection, link))
        tasks_abort(&connection->session, SWEEP_ALL, &stopping);
    uv_timer_start(timer, on_grace_over, GRACE_MS, 0);
}

void stop_gracefully(struct server *server)
{
    if (server->service.phase == PHASE_DRAINING)
        on_deadline(&server->deadline);
    if (server->service.phase >= PHASE_DRAINING)
        return;
    server->service.phase = PHASE_DRAINING;
    if (server->exit_status == EXIT_SUCCESS)
        systemd_tell("STOPPING=1", "Finishing the jobs that were accepted");
    listener_close(&server->listener);
    gate_close(&server->gate);
    warmup_abort(&server->warmup, &stopping);
    for (struct connection *connection = TAILQ_FIRST(&server->wire.connections); connection;
         connection = TAILQ_NEXT(connection, link))
        tasks_drain(&connection->session);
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
    if (server->service.phase < PHASE_DRAINING || !TAILQ_EMPTY(&server->wire.connections) ||
        server->wire.leaving.count > 0 || server->warmup.is_running || server->self_test.is_running)
        return false;
    staging_release_all(&server->service.staging);
    if (server->service.pinner.unfinished > 0)
        return false;
    /* Nobody waits for a plan that is still being built, and it may never be. */
    if (engine_stats(server->service.engine).is_planning)
        leave(server, &stopping, server->exit_status);
    return true;
}
