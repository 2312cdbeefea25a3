/* Checks every bin of a spectrometer's mean power against a textbook FFT in double precision. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/programs/check.h"
#include "tests/bench/programs/direct_dft.h"
#include "tests/bench/programs/framing.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"

#define SHARES 64 /* of the frames, for the cores */
#define TOLERANCE 5e-6

struct spectra_check {
    struct check base;
    const struct workload *workload;
    struct framing framing;
    struct direct_dft circle; /* for its roots */
    double *powers;           /* [share][bin], and then the means in the first share */
    double typical_power;
};

/* By decimation in frequency, which leaves the bins in bit-reversed order. */
static void transform(double complex *values, uint64_t points, const double complex *roots)
{
    for (uint64_t half = points / 2, step = 1; half > 0; half /= 2, step *= 2) {
        for (double complex *low = values; low < values + points; low += 2 * half) {
            for (uint64_t i = 0; i < half; i++) {
                double complex first = low[i], second = low[i + half];
                low[i] = first + second;
                low[i + half] = (first - second) * conj(roots[i * step]);
            }
        }
    }
}

static uint64_t reverse_bits(uint64_t index, uint64_t points)
{
    uint64_t reversed = 0;
    for (uint64_t bit = 1; bit < points; bit *= 2)
        reversed = reversed * 2 + ((index & bit) != 0);
    return reversed;
}

static void sum_share(void *context, uint64_t share)
{
    const struct spectra_check *check = context;
    uint64_t points = check->framing.points;
    double complex *frame = program_allocate(points, sizeof *frame);
    double *powers = &check->powers[share * points];
    for (uint64_t index = share; index < check->framing.frames; index += SHARES) {
        framing_cut(&check->framing, check->workload->inputs.at[0], index, frame);
        transform(frame, points, check->circle.roots[0]);
        for (uint64_t i = 0; i < points; i++)
            powers[i] += creal(frame[i] * conj(frame[i]));
    }
    free(frame);
}

static void expect(struct spectra_check *check)
{
    uint64_t points = check->framing.points;
    check->powers = program_allocate(SHARES * points, sizeof *check->powers);
    parallel_for(SHARES, sum_share, check);
    for (uint64_t i = 0; i < points; i++) {
        for (uint64_t share = 1; share < SHARES; share++)
            check->powers[i] += check->powers[share * points + i];
        check->powers[i] /= (double)check->framing.frames;
        check->typical_power += check->powers[i] / (double)points;
    }
}

static void check_bin(struct spectra_check *check, uint64_t bin)
{
    const float *found = (const void *)check->workload->outputs.at[0];
    double expected = check->powers[reverse_bits(bin, check->framing.points)];
    double error = fabs(found[bin] - expected) / check->typical_power;
    program_judge(error, TOLERANCE, "the mean power in bin", bin);
    check->base.worst_error = fmax(check->base.worst_error, error);
}

static void check_all(struct check *base)
{
    struct spectra_check *check = (struct spectra_check *)base;
    for (uint64_t bin = 0; bin < check->framing.points; bin++)
        check_bin(check, bin);
    base->checked++;
}

static void poison_first_bin(struct check *base, uint64_t buffer)
{
    const struct spectra_check *check = (struct spectra_check *)base;
    memset(check->workload->outputs.at[buffer], SAMPLES_POISON_BYTE, sizeof(float));
}

static void check_first_bin(struct check *base, uint64_t buffer)
{
    (void)buffer;
    check_bin((struct spectra_check *)base, 0);
}

static void destroy(struct check *base)
{
    struct spectra_check *check = (struct spectra_check *)base;
    framing_release(&check->framing);
    direct_dft_release(&check->circle);
    free(check->powers);
    free(check);
}

struct check *check_spectra_create(const struct workload *workload)
{
    const struct fftd_spec *spec = &workload->spec;
    if (spec->dtype != FFTD_CU8 || spec->window != FFTD_WINDOW_HANN ||
        spec->frame & (spec->frame - 1) || workload->buffer_count != 1 ||
        workload->outputs.bytes != spec->frame * sizeof(float))
        program_fail("--spec: of frames, only the mean power of one buffer of cu8 can be checked, "
                     "with a Hann window whose length is a power of two");
    struct spectra_check *check = program_allocate(1, sizeof *check);
    *check = (struct spectra_check){
        .base = { check_all, poison_first_bin, check_first_bin, destroy, 0, 0 },
        .workload = workload,
        .framing = { .samples = workload->inputs.bytes / 2,
                     .points = spec->frame,
                     .hop = spec->hop,
                     .taps = spec->taps,
                     .offset = spec->offset,
                     .removes_mean = spec->remove_mean },
        .circle = { .lengths = { spec->frame, 1, 1 } },
    };
    framing_prepare(&check->framing);
    direct_dft_prepare(&check->circle);
    expect(check);
    return &check->base;
}
