#include "daemon/life/watchdog.h"

#include "daemon/life/stop.h"
#include "daemon/life/systemd.h"
#include "protocol/common/sizes.h"

#define LONGEST_TICK_MS 2000
#define TICKS_PER_TIMEOUT 4
#define START_EXTENSION_MS 30000

static uint64_t tick_ms(const struct server *server)
{
    uint64_t timeout = server->settings.hang_timeout_ms;
    if (server->watchdog.systemd_ms)
        timeout = smaller(timeout, server->watchdog.systemd_ms);
    return smaller(larger(timeout / TICKS_PER_TIMEOUT, 1), LONGEST_TICK_MS);
}

static void on_tick(uv_timer_t *timer)
{
    struct server *server = timer->data;
    struct watchdog *watchdog = &server->watchdog;
    struct engine_wait wait = engine_oldest_wait(&server->engine);
    bool is_stalled = wait.since && wait.since == watchdog->oldest_wait;
    watchdog->oldest_wait = wait.since;
    watchdog->stalled_ms = is_stalled ? watchdog->stalled_ms + tick_ms(server) : 0;
    if (watchdog->stalled_ms >= server->settings.hang_timeout_ms) {
        struct fault fault;
        fault_set(&fault, FAULT_DEVICE_LOST, "device %u is lost: %s for longer than hang_timeout",
                  wait.device_index, wait.is_planning ? "a plan has hung" : "a job has hung");
        stop_at_once(server, &fault);
    }
    compiler_tidy(&server->engine.compiler, server->settings.compiler_idle_ms);
    if (watchdog->systemd_ms)
        systemd_feed_watchdog();
    if (server->phase == PHASE_STARTING || server->warmup.is_running)
        systemd_extend_start(START_EXTENSION_MS);
    uv_timer_start(timer, on_tick, tick_ms(server), 0);
}

void watchdog_start(struct server *server)
{
    struct watchdog *watchdog = &server->watchdog;
    watchdog->systemd_ms = systemd_watchdog_ms();
    uv_timer_init(&server->loop, &watchdog->timer);
    watchdog->timer.data = server;
    uv_timer_start(&watchdog->timer, on_tick, tick_ms(server), 0);
}
