/* Moments, in nanoseconds of the monotonic clock. */
#ifndef CLIENT_LIBRARY_CLOCK_H
#define CLIENT_LIBRARY_CLOCK_H

#include <stdint.h>
#include <time.h>

#define CLOCK_NEVER UINT64_MAX
#define CLOCK_MICROSECOND UINT64_C(1000)
#define CLOCK_MILLISECOND UINT64_C(1000000)
#define CLOCK_SECOND (1000 * CLOCK_MILLISECOND)

static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * CLOCK_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){ .tv_sec = (time_t)(nanoseconds / CLOCK_SECOND),
                              .tv_nsec = (long)(nanoseconds % CLOCK_SECOND) };
}

#endif
