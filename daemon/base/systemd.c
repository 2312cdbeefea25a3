#include "daemon/base/systemd.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#define US_PER_MS 1000

int systemd_take_socket(int *socket, struct fault *fault)
{
    int count = sd_listen_fds(1);
    *socket = -1;
    if (count == 0)
        return 0;
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0)
        return fault_set(fault, FAULT_INVALID,
                         "socket activation must pass exactly one listening Unix stream socket");
    *socket = SD_LISTEN_FDS_START;
    return 0;
}

void systemd_keep_jit_cache(void)
{
    const char *directories = getenv("CACHE_DIRECTORY");
    if (!directories || !*directories)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/jit", (int)strcspn(directories, ":"), directories);
    setenv("CUDA_CACHE_PATH", path, 0);
}

void systemd_tell(const char *state, const char *status)
{
    sd_notifyf(0, "STATUS=%s\n%s", status, state);
}

uint64_t systemd_watchdog_ms(void)
{
    uint64_t us = 0;
    return sd_watchdog_enabled(0, &us) > 0 ? us / US_PER_MS : 0;
}

void systemd_feed_watchdog(void)
{
    sd_notify(0, "WATCHDOG=1");
}

void systemd_extend_start(uint64_t ms)
{
    sd_notifyf(0, "EXTEND_TIMEOUT_USEC=%" PRIu64, ms * US_PER_MS);
}
