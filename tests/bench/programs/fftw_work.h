/* A workload's jobs as a program that links FFTW would write them, on FFTW_MEASURE plans. The check
 * has refused the specs that these do not cover. Failures end the program. */
#ifndef BENCH_FFTW_WORK_H
#define BENCH_FFTW_WORK_H

#include <complex.h> /* first, so that fftwf_complex is C's own type */
#include <fftw3.h>

#include "tests/bench/programs/workload.h"

struct fftw_work {
    void (*run)(struct fftw_work *work, void *input, void *output);
    void (*destroy)(struct fftw_work *work);
};

struct fftw_work *fftw_transforms_create(const struct workload *workload);
struct fftw_work *fftw_spectra_create(const struct workload *workload);
struct fftw_work *fftw_convolutions_create(const struct workload *workload);

/* Release it with fftwf_free(). */
void *fftw_work_allocate(uint64_t bytes);
/* Returns the plan, unless there is none. */
fftwf_plan fftw_work_require(fftwf_plan plan);

#endif
