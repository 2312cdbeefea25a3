/* Plain transforms: one plan, executed on each job's arrays. */
#include <stdlib.h>

#include "tests/bench/programs/fftw_work.h"
#include "tests/bench/programs/program.h"

struct transforms {
    struct fftw_work base;
    fftwf_plan plan;
    bool is_real;
};

static void run(struct fftw_work *base, void *input, void *output)
{
    const struct transforms *work = (struct transforms *)base;
    if (work->is_real)
        fftwf_execute_dft_r2c(work->plan, input, output);
    else
        fftwf_execute_dft(work->plan, input, output);
}

static void destroy(struct fftw_work *base)
{
    struct transforms *work = (struct transforms *)base;
    fftwf_destroy_plan(work->plan);
    free(work);
}

struct fftw_work *fftw_transforms_create(const struct workload *workload)
{
    struct workload_batch batch = workload_as_batch(workload);
    /* Measuring overwrites the arrays, so it gets an input of its own. */
    void *input = fftw_work_allocate(workload->inputs.bytes);
    fftwf_complex *output = (void *)workload->outputs.at[0];
    int bins = (int)(workload->outputs.bytes / sizeof *output) / batch.count;
    fftwf_plan plan;
    if (batch.is_real)
        plan = fftwf_plan_many_dft_r2c(batch.rank, batch.lengths, batch.count, input, NULL, 1,
                                       batch.points, output, NULL, 1, bins, FFTW_MEASURE);
    else
        plan = fftwf_plan_many_dft(batch.rank, batch.lengths, batch.count, input, NULL, 1,
                                   batch.points, output, NULL, 1, bins, FFTW_FORWARD, FFTW_MEASURE);
    fftwf_free(input);

    struct transforms *work = program_allocate(1, sizeof *work);
    *work = (struct transforms){ .base = { .run = run, .destroy = destroy },
                                 .plan = fftw_work_require(plan),
                                 .is_real = batch.is_real };
    return &work->base;
}
