/* What the daemon tells a service manager, and takes from it. Without one, these do nothing. */
#ifndef DAEMON_BASE_SYSTEMD_H
#define DAEMON_BASE_SYSTEMD_H

#include <stdint.h>

#include "protocol/fault.h"

/* The listening socket that was passed in, or -1. */
int systemd_take_socket(int *socket, struct fault *fault);

/* Keeps the kernels that CUDA compiles in the service's cache directory. Call it before any thread
 * starts. */
void systemd_keep_jit_cache(void);

/* `state` is like "READY=1", or empty. The status is one line. */
void systemd_tell(const char *state, const char *status);

/* How often the watchdog wants a sign of life; 0 for never. */
uint64_t systemd_watchdog_ms(void);
void systemd_feed_watchdog(void);

/* Asks for this much more time to start. */
void systemd_extend_start(uint64_t ms);

#endif
