/* The real daemon with the CPU backend and small limits, on a thread of this process. */
#ifndef FUZZ_OWN_DAEMON_H
#define FUZZ_OWN_DAEMON_H

#include <stdbool.h>

#define OWN_DAEMON_TOKEN "a-token-for-fuzzing"

#define OWN_DAEMON_FEW_JOBS "6"
#define OWN_DAEMON_MANY_JOBS "4096"

/* It stops when the process exits, so that the leak check sees what it leaves. */
void own_daemon_start(const char *max_jobs);

int own_daemon_connect(bool over_tcp);

/* Waits until the status shows that no client holds anything, and fails if it never does. */
void own_daemon_check_idle(void);

#endif
