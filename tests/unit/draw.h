/* Seeded random numbers. FFTD_TEST_SEED picks other ones. */
#ifndef TESTS_UNIT_DRAW_H
#define TESTS_UNIT_DRAW_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static inline void draw_start(void)
{
    const char *seed = getenv("FFTD_TEST_SEED");
    srand48(seed ? strtol(seed, NULL, 10) : 1);
}

/* From 0 to `count` - 1. */
static inline uint64_t draw_below(uint64_t count)
{
    return (uint64_t)(drand48() * (double)count);
}

static inline bool draw_one_in(uint64_t count)
{
    return draw_below(count) == 0;
}

/* From 1 to 2^bits, as likely in one octave as in another, and often a power of two. */
static inline uint64_t draw_size(unsigned bits)
{
    uint64_t power = UINT64_C(1) << draw_below(bits + 1);
    return draw_one_in(2) ? power : power - draw_below(power / 2 + 1);
}

#endif
