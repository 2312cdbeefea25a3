/* The loop's periodic checks. They end the daemon when a device hangs, and otherwise tell systemd
 * that it lives. */
#ifndef DAEMON_LIFE_WATCHDOG_H
#define DAEMON_LIFE_WATCHDOG_H

#include "daemon/base/running_clock.h"

struct server;

struct watchdog {
    uv_timer_t timer;
    uint64_t systemd_ms;
    struct running_clock clock;
    uint64_t oldest_wait; /* as the engine last gave it */
    uint64_t stalled_ms;  /* counted in ticks, so that time spent suspended is not */
};

/* The server's loop closes its timer. */
void watchdog_start(struct server *server);

#endif
