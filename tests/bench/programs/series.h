/* Timed runs of a workload's jobs, each from its first submission to its last outcome. Every job is
 * checked in spots. Outside the timing, the outputs are poisoned before a run and checked whole
 * after it. Failures end the program. */
#ifndef BENCH_SERIES_H
#define BENCH_SERIES_H

#include <stdatomic.h>

#include "tests/bench/programs/check.h"

struct series {
    /* Set by the caller, as are the first fields of the workload. A run uses every buffer. */
    struct workload workload;
    uint64_t depth;        /* the most jobs in flight; 0: one for each buffer */
    uint64_t jobs;         /* the least of a run */
    uint64_t milliseconds; /* a run goes on submitting for this long */
    uint64_t most_runs;
    atomic_bool should_stop; /* ends that time early; any thread or signal handler may set it */

    struct check *check;
    uint64_t *free_buffers; /* a ring */
    double *submitted_at;   /* for each buffer */
    float *latencies;       /* of this run */
    struct series_run *runs;
    uint64_t run_count, finished;
    double setup_s, warm_up_s;
};

/* Opens the workload, plans, and runs each buffer once as a warm-up. */
void series_open(struct series *series);
void series_close(struct series *series);

void series_run(struct series *series);

/* Prints its keys into an open JSON object. */
void series_print(const struct series *series);

#endif
