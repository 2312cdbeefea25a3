/* The mean power of 8-bit IQ under a Hann window, a frame at a time so that it stays in the cache.
 * A stream carries its sums from piece to piece. */
#include <math.h>
#include <stdlib.h>

#include "tests/bench/programs/fftw_work.h"
#include "tests/bench/programs/program.h"

struct spectra {
    struct fftw_work base;
    fftwf_plan plan;
    uint64_t points, frames_per_job, frames_per_row, summed;
    float offset;
    float *weights, *frame, *bins; /* two floats for each point */
    float *sums;
};

static void add_frame(const struct spectra *work, const uint8_t *restrict parts)
{
    float *restrict frame = work->frame, *restrict sums = work->sums;
    for (uint64_t i = 0; i < 2 * work->points; i++)
        frame[i] = ((float)parts[i] - work->offset) * work->weights[i];
    fftwf_execute(work->plan);
    const float *bins = work->bins;
    for (uint64_t i = 0; i < work->points; i++)
        sums[i] += bins[2 * i] * bins[2 * i] + bins[2 * i + 1] * bins[2 * i + 1];
}

static void run(struct fftw_work *base, void *input, void *output)
{
    struct spectra *work = (struct spectra *)base;
    for (uint64_t i = 0; i < work->frames_per_job; i++)
        add_frame(work, (const uint8_t *)input + 2 * i * work->points);
    work->summed += work->frames_per_job;
    if (work->summed < work->frames_per_row)
        return;
    float *row = output, scale = 1 / (float)work->summed;
    for (uint64_t i = 0; i < work->points; i++) {
        row[i] = work->sums[i] * scale;
        work->sums[i] = 0;
    }
    work->summed = 0;
}

static void destroy(struct fftw_work *base)
{
    struct spectra *work = (struct spectra *)base;
    fftwf_destroy_plan(work->plan);
    fftwf_free(work->weights);
    fftwf_free(work->frame);
    fftwf_free(work->bins);
    free(work->sums);
    free(work);
}

struct fftw_work *fftw_spectra_create(const struct workload *workload)
{
    const struct fftd_spec *spec = &workload->spec;
    if ((spec->hop && spec->hop != spec->frame) || spec->taps > 1 || spec->remove_mean)
        program_fail("--spec: FFTW runs frames without hop, taps or remove_mean");
    uint64_t points = spec->frame, frames = workload->inputs.bytes / 2 / points;
    struct spectra *work = program_allocate(1, sizeof *work);
    *work = (struct spectra){ .base = { .run = run, .destroy = destroy },
                              .points = points,
                              .frames_per_job = frames,
                              .frames_per_row = workload->is_stream ? spec->group : frames,
                              .offset = (float)spec->offset,
                              .weights = fftw_work_allocate(points * sizeof(fftwf_complex)),
                              .frame = fftw_work_allocate(points * sizeof(fftwf_complex)),
                              .bins = fftw_work_allocate(points * sizeof(fftwf_complex)),
                              .sums = program_allocate(points, sizeof(float)) };
    for (uint64_t i = 0; i < points; i++)
        work->weights[2 * i] = work->weights[2 * i + 1] =
            (float)(0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)points));
    work->plan = fftw_work_require(fftwf_plan_dft_1d(
        (int)points, (void *)work->frame, (void *)work->bins, FFTW_FORWARD, FFTW_MEASURE));
    return &work->base;
}
