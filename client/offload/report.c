#include "client/offload/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const char *const explanations[OFFLOAD_REASON_COUNT] = {
    [OFFLOAD_FORCED] = "daemon: FFTD_OFFLOAD is always",
    [OFFLOAD_DAEMON_FASTER] = "daemon: measured to be faster",
    [OFFLOAD_DAEMON_TRIAL] = "daemon: to measure it",
    [OFFLOAD_DISABLED] = "CPU: FFTD_OFFLOAD is never",
    [OFFLOAD_SMALL] = "CPU: too small to send",
    [OFFLOAD_UNSUPPORTED] = "CPU: not a call that fftd serves",
    [OFFLOAD_RARE] = "CPU: too few calls of that shape so far",
    [OFFLOAD_WARMING] = "CPU: the daemon's plan was not ready",
    [OFFLOAD_CPU_FASTER] = "CPU: measured to be faster",
    [OFFLOAD_CPU_TRIAL] = "CPU: to measure it",
    [OFFLOAD_REFUSED] = "CPU: the daemon refused the job",
    [OFFLOAD_NO_DAEMON] = "CPU: no daemon answered",
};

void offload_print_counts(const uint64_t counts[OFFLOAD_REASON_COUNT])
{
    uint64_t all = 0, served = 0;
    for (int reason = 0; reason < OFFLOAD_REASON_COUNT; reason++) {
        all += counts[reason];
        served += reason <= OFFLOAD_DAEMON_TRIAL ? counts[reason] : 0;
    }
    if (all == 0)
        return;
    char text[2048]; /* twice the longest report */
    int length = snprintf(text, sizeof text,
                          "fftd: %.64s[%d]: %" PRIu64 " FFT calls: %" PRIu64
                          " on the daemon, %" PRIu64 " on the CPU\n",
                          program_invocation_short_name, (int)getpid(), all, served, all - served);
    for (int reason = 0; reason < OFFLOAD_REASON_COUNT; reason++)
        if (counts[reason])
            length += snprintf(text + length, sizeof text - (size_t)length,
                               "fftd: %10" PRIu64 " %s\n", counts[reason], explanations[reason]);
    fputs(text, stderr);
}
