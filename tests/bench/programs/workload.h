/* Jobs of one spec, each with a random input and an output of its own. Failures end the program. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <fftd.h>

#include "tests/bench/programs/samples.h"

/* Several banks are quicker to allocate than one, and need fewer handles than a buffer per job. */
#define WORKLOAD_MAX_BANKS 8

struct workload {
    /* Set by the caller. */
    const char *spec_text;
    uint64_t job_count;
    uint64_t seed;
    bool is_inline;

    fftd_client *client;
    struct fftd_spec spec;
    struct arrays inputs, outputs;
    void *banks[2 * WORKLOAD_MAX_BANKS];
};

/* Connects to $FFTD_ADDRESS, allocates, and fills the inputs. */
void workload_open(struct workload *workload);
void workload_close(struct workload *workload);

bool workload_is_double(const struct workload *workload);

/* Ends the program with the library's message if `result` is an error. */
void workload_require(int result, const char *call);

#endif
