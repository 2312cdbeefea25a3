/* Checks every bin of a spectrometer's mean power against a textbook FFT in double precision. */
#include <stdlib.h>

#include "tests/bench/programs/check_values.h"
#include "tests/bench/programs/direct_dft.h"
#include "tests/bench/programs/framing.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"

#define SHARES 64 /* of the frames, for the cores */

struct reference {
    struct framing framing;
    struct direct_dft circle; /* for its roots */
    const void *signal;
    double *powers; /* [share][bin] */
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
    const struct reference *reference = context;
    uint64_t points = reference->framing.points;
    double complex *frame = program_allocate(points, sizeof *frame);
    double *powers = &reference->powers[share * points];
    for (uint64_t index = share; index < reference->framing.frames; index += SHARES) {
        framing_cut(&reference->framing, reference->signal, index, frame);
        transform(frame, points, reference->circle.roots[0]);
        for (uint64_t i = 0; i < points; i++)
            powers[i] += creal(frame[i] * conj(frame[i]));
    }
    free(frame);
}

/* Adds this signal's part to a mean over `frames`. */
static void add_signal(struct reference *reference, const void *signal, uint64_t frames,
                       double *mean)
{
    uint64_t points = reference->framing.points;
    reference->signal = signal;
    reference->powers = program_allocate(SHARES * points, sizeof *reference->powers);
    parallel_for(SHARES, sum_share, reference);
    for (uint64_t bin = 0; bin < points; bin++) {
        const double *powers = &reference->powers[reverse_bits(bin, points)];
        for (uint64_t share = 0; share < SHARES; share++)
            mean[bin] += powers[share * points] / (double)frames;
    }
    free(reference->powers);
}

static void require_checkable(const struct workload *workload)
{
    const struct fftd_spec *spec = &workload->spec;
    uint64_t samples = workload->inputs.bytes / 2, rows = workload->is_stream ? 2 : 1;
    if (spec->dtype != FFTD_CU8 || spec->window != FFTD_WINDOW_HANN ||
        spec->frame & (spec->frame - 1) ||
        workload->outputs.bytes != rows * spec->frame * sizeof(float))
        program_fail("--spec: of frames, only the mean power of cu8 can be checked, "
                     "with a Hann window whose length is a power of two");
    if (workload->is_stream &&
        (samples % spec->frame || spec->group * spec->frame != workload->buffer_count * samples))
        program_fail("--stream: only whole frames, and a group of all the buffers, can be checked");
}

struct check *check_spectra_create(const struct workload *workload)
{
    require_checkable(workload);
    const struct fftd_spec *spec = &workload->spec;
    struct reference reference = {
        .framing = { .samples = workload->inputs.bytes / 2,
                     .points = spec->frame,
                     .hop = spec->hop,
                     .taps = spec->taps,
                     .offset = spec->offset,
                     .removes_mean = spec->remove_mean },
        .circle = { .lengths = { spec->frame, 1, 1 } },
    };
    framing_prepare(&reference.framing);
    direct_dft_prepare(&reference.circle);

    /* A stream's one row comes with its last piece. */
    uint64_t buffers = workload->buffer_count, per_row = workload->is_stream ? buffers : 1;
    struct expected_values expected = {
        .first_buffer = per_row - 1,
        .count = spec->frame,
        .values = program_allocate(buffers * spec->frame, sizeof(double)),
    };
    for (uint64_t buffer = 0; buffer < buffers; buffer++)
        add_signal(&reference, workload->inputs.at[buffer], per_row * reference.framing.frames,
                   &expected.values[buffer / per_row * spec->frame]);
    framing_release(&reference.framing);
    direct_dft_release(&reference.circle);
    return check_values_create(workload, expected);
}
