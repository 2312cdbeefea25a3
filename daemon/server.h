/* The daemon's state and its loop. All of daemon/ but the pinner runs on the loop's thread. */
#ifndef DAEMON_SERVER_H
#define DAEMON_SERVER_H

#include "daemon/life/reload.h"
#include "daemon/life/self_test.h"
#include "daemon/life/warmup.h"
#include "daemon/life/watchdog.h"
#include "daemon/net/connection.h"
#include "daemon/net/gate.h"
#include "daemon/net/listener.h"
#include "daemon/pulse.h"
#include "daemon/report/monitor.h"

enum phase { PHASE_STARTING, PHASE_SERVING, PHASE_DRAINING, PHASE_ABORTING };

struct tally {
    uint64_t connections, completed, failed;
    uint64_t errors[FAULT_CODE_COUNT];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the scheduler is aligned */
struct server {
    struct settings settings;
    enum phase phase;
    int exit_status;
    uint64_t started_at;
    struct tally tally;
    struct monitor monitor;

    uv_loop_t loop;
    struct pulse pulse;
    uv_prepare_t settling;
    uv_idle_t next_turn;
    uint64_t turn; /* counts the loop's */
    uv_timer_t trimming, deadline;
    uv_signal_t terminate, interrupt, hang_up;
    struct watchdog watchdog;
    struct reload reload;
    struct listener listener;
    struct gate gate;

    struct engine engine;
    struct pinner pinner;
    struct staging staging;
    struct self_test self_test;
    struct warmup warmup;
    struct ledger ledger;
    TAILQ_HEAD(, connection) connections, unsettled, out_of_credit;

    /* For the connection that is being read. */
    msgpack_zone zone;
    char scratch[INBOX_SCRATCH_BYTES];
};

/* Takes a zeroed server with its settings and tokens, and serves until it is stopped. Returns the
 * exit status.
 */
int server_run(struct server *server);

#endif
