/* What runs a workload's jobs. A program links one of the files driver_*.c, so that a figure
 * and its baseline are timed and checked by the same code. Failures end the program. */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include "tests/bench/programs/workload.h"

/* The workload must outlive it. */
struct driver *driver_open(const struct workload *workload);
void driver_close(struct driver *driver);

/* The memory that suits it best, which lasts at least as long as it. Any thread may call it. */
void *driver_allocate(struct driver *driver, uint64_t bytes);

/* Once, before any job. At most `depth` will be in flight. */
void driver_plan(struct driver *driver, uint64_t depth);

/* A warm-up may pay for the device's own timing, which shows where the time goes. */
void driver_submit(struct driver *driver, uint64_t buffer, bool is_warm_up);

/* Waits for a job, and returns its buffer. */
uint64_t driver_finish(struct driver *driver);

/* Prints what it knows of the warm-up, as `"key": value, `, into an open JSON object. */
void driver_print(const struct driver *driver);

/* Only in driver_fftd.c. */
fftd_client *driver_client(const struct driver *driver);

#endif
