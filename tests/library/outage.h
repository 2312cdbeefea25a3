/* Taking down the daemon that tests/integration/test_reconnect.py starts again whenever it ends. */
#ifndef TESTS_LIBRARY_OUTAGE_H
#define TESTS_LIBRARY_OUTAGE_H

#include "tests/library/work.h"

/* A CLIENT_TEST that first waits for a daemon to be up. */
#define OUTAGE_CASE(name) cmocka_unit_test_setup_teardown(name, outage_connect, support_close)
int outage_connect(void **state);

/* Of the daemon that answers this client. */
pid_t outage_pid(fftd_client *client);

void outage_await_exit(pid_t daemon);

/* Kills the daemon, and returns once it has ended. */
void outage_kill(pid_t daemon);

/* No daemon is started from the first of these until the second, which returns once one answers. */
void outage_begin(void);
void outage_end(void);

/* The same as outage_end(), without waiting. */
void outage_allow_start(void);

#endif
