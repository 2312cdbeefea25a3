#ifndef FFTCTL_CLOCK_H
#define FFTCTL_CLOCK_H

#include <time.h>

/* Seconds from some fixed time. Safe in a signal handler. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
