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
    bool is_inline;              /* in ordinary memory */
    bool is_blocking;            /* for fftd: each job is a call of fftd_run() */
    bool has_more;               /* for fftd: jobs are submitted with FFTD_MORE */
    bool is_stream;              /* the jobs are the pieces of one stream */
    bool is_mapped;              /* for cuFFT: no copies, and a stream with priority */
    uint64_t threads;            /* for FFTW; 0: one */
    uint64_t planning_ms;        /* for fftwf_set_timelimit(); 0: no limit */
    struct fftd_options options; /* for client_connect_with() */

    struct driver *driver;
    struct fftd_spec spec;
    struct arrays inputs, outputs;
    void *banks[2 * WORKLOAD_MAX_BANKS];
};

/* Transforms that lie end to end, as the planners of FFTW and cuFFT take them. */
struct workload_batch {
    bool is_real;
    int count, rank, lengths[FFTD_MAX_AXES];
    int points; /* of one transform */
};

/* Opens the driver, allocates, and fills the inputs. */
void workload_open(struct workload *workload);
void workload_close(struct workload *workload);

bool workload_is_double(const struct workload *workload);

/* A tap of the filter of a convolution. They are random, and differ with the seed. */
float workload_tap(const struct workload *workload, uint64_t index);

/* Ends the program unless the spec is fft cf32 or rfft f32. */
struct workload_batch workload_as_batch(const struct workload *workload);

#endif
