/* Random inputs and poisoned outputs. */
#ifndef BENCH_SAMPLES_H
#define BENCH_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

#define SAMPLES_VARIANCE (1.0 / 3)
#define SAMPLES_POISON_BYTE 0xff /* a NaN in either precision */

enum samples_type { SAMPLES_FLOAT, SAMPLES_DOUBLE, SAMPLES_BYTE };

/* Arrays of one size. The caller owns all the memory. */
struct arrays {
    char **at;
    uint64_t count;
    uint64_t bytes; /* of each */
};

/* Number `index` of the sequence that `seed` names. */
uint64_t samples_random(uint64_t seed, uint64_t index);

/* What samples_fill() stores as real number `index`, counted through all the arrays: uniform in
 * [-1, 1), and exact in either precision. */
double samples_value(uint64_t seed, uint64_t index);

/* Both use every core. */
void samples_fill(const struct arrays *arrays, enum samples_type type, uint64_t seed);
void samples_poison(const struct arrays *arrays);

#endif
