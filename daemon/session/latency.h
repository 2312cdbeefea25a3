/* A histogram of durations, since the start and of late. A zeroed one is empty. */
#ifndef DAEMON_SESSION_LATENCY_H
#define DAEMON_SESSION_LATENCY_H

#include <stdint.h>

/* Each power of two has 16 bins, so a bin's middle is within about 3% of what it holds. */
#define LATENCY_STEP_BITS 4
#define LATENCY_OCTAVES 42 /* over an hour; what takes longer goes in the last bin */
#define LATENCY_BINS ((LATENCY_OCTAVES - LATENCY_STEP_BITS + 1) << LATENCY_STEP_BITS)
#define LATENCY_PERIOD_NS UINT64_C(30000000000)

struct durations {
    uint64_t count, sum_ns;
    uint64_t bins[LATENCY_BINS];
};

struct latency {
    struct durations all;
    uint64_t period_end;
    /* The bins as they were when this period began, and the one before it. */
    uint64_t at_this_period[LATENCY_BINS], at_last_period[LATENCY_BINS];
};

/* Of this period and the one before it. All 0 if they are empty. */
struct latency_summary {
    uint64_t count, p50_ns, p90_ns, p99_ns, max_ns;
};

void durations_add(struct durations *durations, uint64_t ns);

/* `now` is in nanoseconds, and never goes back from one call to the next. */
void latency_add(struct latency *latency, uint64_t now, uint64_t ns);
void latency_add_all(struct latency *latency, uint64_t now, const struct durations *durations);
struct latency_summary latency_recent(struct latency *latency, uint64_t now);

/* How many since the start were shorter than `ns`. Exact for a power of two. */
uint64_t latency_count_below(const struct latency *latency, uint64_t ns);

#endif
