/* Buffers for jobs of one spec: each is a random input and an output. Failures end the program. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <fftd.h>

#include "tests/bench/programs/samples.h"

/* Several banks are quicker to allocate than one, and need fewer handles than one per array. */
#define WORKLOAD_MAX_BANKS 8

struct workload {
    /* Set by the caller. */
    const char *spec_text;
    uint64_t buffer_count;
    uint64_t seed;
    bool is_inline; /* in ordinary memory */
    bool is_mapped; /* for cuFFT: no copies, and a stream with priority */

    struct driver *driver;
    struct fftd_spec spec;
    struct arrays inputs, outputs;
    void *banks[2 * WORKLOAD_MAX_BANKS];
};

/* Opens the driver, allocates, and fills the inputs. */
void workload_open(struct workload *workload);
void workload_close(struct workload *workload);

bool workload_is_double(const struct workload *workload);

#endif
