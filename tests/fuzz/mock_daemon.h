/* A daemon whose replies an input chooses. It takes a step whenever libfftd would sleep, and keeps
 * libfftd's clock, so a run needs no thread, takes no time and repeats exactly. */
#ifndef FUZZ_MOCK_DAEMON_H
#define FUZZ_MOCK_DAEMON_H

#include <poll.h>
#include <signal.h>
#include <time.h>

#include "tests/fuzz/support.h"

/* Of every job and piece. */
#define MOCK_RESULT_BYTES 64

/* Returns its address. When the choices run out, it answers everything rightly. */
const char *mock_begin(struct choices *given);
void mock_end(void);

int mock_ppoll(struct pollfd *watched, nfds_t count, const struct timespec *span,
               const sigset_t *signals);
int mock_clock_gettime(clockid_t clock, struct timespec *now);

#endif
