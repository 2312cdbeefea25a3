/* The loop's periodic checks. They end the daemon when a device hangs, and otherwise tell systemd
 * that it lives. */
#ifndef DAEMON_LIFE_WATCHDOG_H
#define DAEMON_LIFE_WATCHDOG_H

#include <stdint.h>
#include <uv.h>

struct server;

struct watchdog {
    uv_timer_t timer;
    uint64_t systemd_ms, tick_ms;
    uint64_t read_at, absent_ms; /* of its clock */
    uint64_t oldest_wait;        /* as the engine last gave it */
    uint64_t stalled_ms;         /* counted in ticks, so that time spent suspended is not */
};

/* The server's loop closes its timer. */
void watchdog_start(struct server *server);

/* The loop's time without the spells in which the process did not run, as after SIGSTOP or in a
 * paused virtual machine. Clients' timeouts count in it. */
uint64_t watchdog_clock_ms(struct watchdog *watchdog);

#endif
