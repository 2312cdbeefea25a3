/* Percentiles of any number of durations, in constant memory. A zeroed histogram is empty. */
#ifndef FFTCTL_LATENCY_H
#define FFTCTL_LATENCY_H

#include <stdint.h>

#define LATENCY_BINS_PER_OCTAVE 64
#define LATENCY_BINS (44 * LATENCY_BINS_PER_OCTAVE) /* 1 ns to over 4 hours */

struct latency {
    uint64_t count;
    uint64_t bins[LATENCY_BINS];
};

void latency_add(struct latency *latency, double seconds);

/* In seconds, to within 1%. `share` is 0.5 for the median. */
double latency_percentile(const struct latency *latency, double share);

#endif
