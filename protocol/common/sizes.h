/* Arithmetic on counts and sizes. */
#ifndef PROTOCOL_COMMON_SIZES_H
#define PROTOCOL_COMMON_SIZES_H

#include <stdbool.h>
#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 if that is negative. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* a * b, but no more than 2^62. */
static inline uint64_t saturated_product(uint64_t a, uint64_t b)
{
    uint64_t product, most = UINT64_C(1) << 62;
    return __builtin_mul_overflow(a, b, &product) ? most : smaller(product, most);
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return divide_up(value, unit) * unit;
}

/* Spares a division. */
static inline bool is_multiple(uint64_t value, uint64_t power_of_two)
{
    return (value & (power_of_two - 1)) == 0;
}

/* The fewest units of so many bits that fill whole bytes. */
static inline uint64_t units_in_whole_bytes(uint64_t bits)
{
    return 8U >> __builtin_ctzll(bits | 8);
}

/* The nearest powers of two at or below, and at or above. Each is 1 for a value of 0. */
static inline uint64_t power_of_two_below(uint64_t value)
{
    return UINT64_C(1) << (63 - __builtin_clzll(value | 1));
}

static inline uint64_t power_of_two_above(uint64_t value)
{
    return value <= 1 ? 1 : 2 * power_of_two_below(value - 1);
}

#endif
