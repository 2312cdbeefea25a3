/* The weights of the named windows. Like SciPy's for spectra, they are periodic. */
#ifndef GPU_CHAIN_WINDOW_H
#define GPU_CHAIN_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#include "gpu/stages/stage.h"

/* All zero for no window. It has no padding, so keys compare with memcmp. */
struct window_key {
    uint32_t name;
    uint32_t norm; /* NORM_DENSITY or NORM_SPECTRUM, which the weights then carry; else 0 */
    double parameter;
    uint64_t taps; /* more than 1 multiplies the last axis's weights by a filter bank's sinc */
    uint64_t extent[STAGE_AXES];
};

uint64_t window_bytes(const struct window_key *key, bool is_double);

/* Works out one axis's weights after another's, a slice at a time. Zero all but the first two. */
struct window_maker {
    const struct window_key *key;
    bool is_double;
    int axis;
    bool has_divisor; /* else it is still summing the axis's weights, for their norm */
    uint64_t index;
    long double sum;
};

static inline bool window_is_made(const struct window_maker *maker)
{
    return maker->axis == STAGE_AXES;
}

/* Evaluates at most `most` weights, and returns the bytes of those that it wrote: none while it
 * sums. */
uint64_t window_make(struct window_maker *maker, uint64_t most, void *weights);

#endif
