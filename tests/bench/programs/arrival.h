/* What a new user brings that can stall others: never-seen lengths, and then a large buffer. */
#ifndef BENCH_ARRIVAL_H
#define BENCH_ARRIVAL_H

#include "tests/bench/programs/series.h"

#define ARRIVAL_LENGTHS 8

enum arrival_phase { ARRIVAL_PLANNING, ARRIVAL_PINNING, ARRIVAL_PHASES };

struct arrival {
    /* Set by the caller. */
    uint64_t pinned_bytes, seed;

    struct series lengths[ARRIVAL_LENGTHS];
    /* On the monotonic clock: when each step began, and when the last ended. */
    double planning_at[ARRIVAL_LENGTHS + 1], pinning_at[2];
};

/* Each phase once, in order. Planning also runs and checks a job of each length. */
void arrival_run(struct arrival *arrival, uint64_t phase);

/* Prints its keys into an open JSON object, and closes what the phases opened. */
void arrival_finish(struct arrival *arrival);

#endif
