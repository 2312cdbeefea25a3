#include "daemon/life/watchdog.h"

#include "daemon/base/log.h"
#include "daemon/base/systemd.h"
#include "daemon/life/stop.h"
#include "protocol/common/sizes.h"
#include "protocol/spec_text.h"

#define LONGEST_TICK_MS 2000
#define TICKS_PER_TIMEOUT 4
#define START_EXTENSION_MS 30000

static uint64_t tick_ms(const struct server *server)
{
    const struct settings *settings = &server->settings;
    uint64_t timeout = smaller(settings->hang_timeout_ms,
                               smaller(settings->read_timeout_ms, settings->write_timeout_ms));
    if (server->watchdog.systemd_ms)
        timeout = smaller(timeout, server->watchdog.systemd_ms);
    return smaller(larger(timeout / TICKS_PER_TIMEOUT, 1), LONGEST_TICK_MS);
}

/* Only the log says whose work it was: the fault goes to every client. */
static _Noreturn void stop_for_hang(struct server *server, const struct engine_wait *wait)
{
    const char *work = wait->is_planning ? "plan" : "job", *client = wait->origin.client;
    char spec[SPEC_TEXT_BYTES] = "";
    struct fault fault;
    FILE *stream = wait->has_origin ? fmemopen(spec, sizeof spec - 1, "w") : NULL;
    if (stream) {
        fputs(wait->origin.spec.transform ? "" : "a pass over ", stream);
        spec_print(&wait->origin.spec, stream);
        fclose(stream);
        log_line(LOG_LEVEL_ERROR, "the %s that hangs is from %s: %s", work,
                 *client ? client : "the daemon itself", spec);
    }
    fault_set(&fault, FAULT_DEVICE_LOST,
              "device %u is lost: a %s has hung for longer than hang_timeout", wait->device_index,
              work);
    stop_at_once(server, &fault);
}

static void check_devices(struct server *server)
{
    struct watchdog *watchdog = &server->watchdog;
    struct engine_wait wait = engine_oldest_wait(server->service.engine);
    bool is_stalled = wait.since && wait.since == watchdog->oldest_wait;
    watchdog->oldest_wait = wait.since;
    watchdog->stalled_ms = is_stalled ? watchdog->stalled_ms + watchdog->clock.tick_ms : 0;
    if (watchdog->stalled_ms >= server->settings.hang_timeout_ms + wait.patience_ms)
        stop_for_hang(server, &wait);
}

static void on_tick(uv_timer_t *timer)
{
    struct server *server = timer->data;
    struct watchdog *watchdog = &server->watchdog;
    running_clock_ms(&watchdog->clock);
    check_devices(server);
    engine_tidy(server->service.engine, server->settings.compiler_idle_ms);
    log_report_losses();
    listener_keep_path(&server->listener);
    if (watchdog->systemd_ms)
        systemd_feed_watchdog();
    if (server->service.phase == PHASE_STARTING || server->warmup.is_running)
        systemd_extend_start(START_EXTENSION_MS);
    uv_timer_start(timer, on_tick, watchdog->clock.tick_ms = tick_ms(server), 0);
}

void watchdog_start(struct server *server)
{
    struct watchdog *watchdog = &server->watchdog;
    watchdog->systemd_ms = systemd_watchdog_ms();
    uv_timer_init(&server->loop, &watchdog->timer);
    watchdog->timer.data = server;
    watchdog->clock =
        (struct running_clock){ .loop = &server->loop, .read_at = uv_now(&server->loop) };
    uv_timer_start(&watchdog->timer, on_tick, watchdog->clock.tick_ms = tick_ms(server), 0);
}
