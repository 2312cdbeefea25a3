/* The full convolution of a row of floats, by one padded transform each way. The filter is
 * transformed beforehand, as a resident one is in fftd. */
#include <stdlib.h>
#include <string.h>

#include "gpu/factors.h"
#include "tests/bench/programs/fftw_work.h"
#include "tests/bench/programs/program.h"

struct convolutions {
    struct fftw_work base;
    fftwf_plan forward, inverse;
    uint64_t input_bytes, output_bytes, bins;
    float *padded, *result;
    fftwf_complex *spectrum, *response;
};

/* The least even length with no prime factor above 5, which FFTW is fast at. */
static uint64_t fast_length(uint64_t least)
{
    uint64_t length = least + least % 2;
    while (rough_part(length, 5) != 1)
        length += 2;
    return length;
}

static void run(struct fftw_work *base, void *input, void *output)
{
    const struct convolutions *work = (struct convolutions *)base;
    memcpy(work->padded, input, work->input_bytes);
    fftwf_execute(work->forward);
    for (uint64_t i = 0; i < work->bins; i++)
        work->spectrum[i] *= work->response[i];
    fftwf_execute(work->inverse);
    memcpy(output, work->result, work->output_bytes);
}

static void destroy(struct fftw_work *base)
{
    struct convolutions *work = (struct convolutions *)base;
    fftwf_destroy_plan(work->forward);
    fftwf_destroy_plan(work->inverse);
    fftwf_free(work->padded);
    fftwf_free(work->result);
    fftwf_free(work->spectrum);
    fftwf_free(work->response);
    free(work);
}

struct fftw_work *fftw_convolutions_create(const struct workload *workload)
{
    uint64_t length = fast_length(workload->outputs.bytes / sizeof(float)), bins = length / 2 + 1;
    struct convolutions *work = program_allocate(1, sizeof *work);
    *work = (struct convolutions){ .base = { .run = run, .destroy = destroy },
                                   .input_bytes = workload->inputs.bytes,
                                   .output_bytes = workload->outputs.bytes,
                                   .bins = bins,
                                   .padded = fftw_work_allocate(length * sizeof(float)),
                                   .result = fftw_work_allocate(length * sizeof(float)),
                                   .spectrum = fftw_work_allocate(bins * sizeof(fftwf_complex)),
                                   .response = fftw_work_allocate(bins * sizeof(fftwf_complex)) };
    work->forward = fftw_work_require(
        fftwf_plan_dft_r2c_1d((int)length, work->padded, work->spectrum, FFTW_MEASURE));
    work->inverse = fftw_work_require(
        fftwf_plan_dft_c2r_1d((int)length, work->spectrum, work->result, FFTW_MEASURE));

    /* FFTW scales nothing, so the response takes the inverse's 1 / length. */
    for (uint64_t i = 0; i < length; i++)
        work->padded[i] =
            i < workload->spec.filter_shape[0] ? workload_tap(workload, i) / (float)length : 0;
    fftwf_execute_dft_r2c(work->forward, work->padded, work->response);
    memset(work->padded, 0, length * sizeof(float));
    return &work->base;
}
