/* The daemon's state and its loop. All of daemon/ but the pinner runs on the loop's thread. */
#ifndef DAEMON_LIFE_SERVER_H
#define DAEMON_LIFE_SERVER_H

#include "daemon/life/reload.h"
#include "daemon/life/self_test.h"
#include "daemon/life/warmup.h"
#include "daemon/life/watchdog.h"
#include "daemon/report/http.h"
#include "daemon/wire/gate.h"
#include "daemon/wire/wire.h"

struct server {
    struct settings settings;
    int exit_status;

    uv_loop_t loop;
    struct wakeup wakeup;
    uv_prepare_t settling;
    uv_idle_t next_turn;
    uv_timer_t trimming, deadline;
    uv_signal_t terminate, interrupt, hang_up;
    struct watchdog watchdog;
    struct reload reload;
    struct self_test self_test;
    struct warmup warmup;

    struct service service;
    struct listener listener;
    struct gate gate;
    struct http http;
    struct wire wire;
};

/* Those that follow from the settings alone. `devices` is room for their list. */
struct engine_options server_engine_options(const struct settings *settings,
                                            const char *devices[SETTINGS_MAX_DEVICES]);

/* Takes a zeroed server with its settings and tokens, and serves until it is stopped. Returns the
 * exit status.
 */
int server_run(struct server *server);

#endif
