#ifndef GPU_FACTORS_H
#define GPU_FACTORS_H

#include <stdint.h>

/* What is left of `length` without its prime factors up to `largest`. */
static inline uint64_t rough_part(uint64_t length, uint64_t largest)
{
    length >>= __builtin_ctzll(length);
    for (uint64_t factor = 3; factor <= largest && length > 1; factor += 2)
        while (length % factor == 0)
            length /= factor;
    return length;
}

#endif
