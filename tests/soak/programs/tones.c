#include "tests/soak/programs/tones.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

/* Value i is wave * roots[i * step], plus `spike` at `place`. */
struct side {
    double complex wave, spike;
    uint64_t step, place;
};

static bool is_real(const struct tones *tones)
{
    return tones->transform == FFTD_RFFT || tones->transform == FFTD_IRFFT;
}

static bool takes_spectrum(const struct tones *tones)
{
    return tones->transform == FFTD_IFFT || tones->transform == FFTD_IRFFT;
}

static uint64_t width_of(const struct tones *tones, bool is_spectrum)
{
    return is_real(tones) && is_spectrum ? tones->length / 2 + 1 : tones->length;
}

static struct fftd_spec spec_of(const struct tones *tones, uint64_t rows)
{
    static const char *const names[] = { [FFTD_FFT] = "fft c",
                                         [FFTD_IFFT] = "ifft c",
                                         [FFTD_RFFT] = "rfft ",
                                         [FFTD_IRFFT] = "irfft c" };
    return session_spec("%sf%d %" PRIu64 "x%" PRIu64 " lengths=%" PRIu64 " norm=ortho",
                        names[tones->transform], tones->is_double ? 64 : 32, rows,
                        width_of(tones, takes_spectrum(tones)), tones->length);
}

static struct side side_of(struct tones *tones, uint64_t seed, uint64_t row, bool is_spectrum)
{
    uint64_t length = tones->length;
    assert(length > 0);
    if (!tones->roots) {
        tones->roots = program_allocate(length, sizeof *tones->roots);
        for (uint64_t i = 0; i < length; i++)
            tones->roots[i] = cexp(2 * M_PI * I * (double)i / (double)length);
    }
    uint64_t bits = samples_random(seed, row);
    uint64_t bin = bits % length, moment = (bits >> 32) % length;
    double complex tone = tones->roots[(bits >> 8) % length], pulse = 2 + samples_value(~seed, row);
    double spread = 1 / sqrt((double)length);
    return is_spectrum ? (struct side){ pulse * spread, tone, (length - moment) % length, bin }
                       : (struct side){ tone * spread, pulse, bin, moment };
}

/* The real part of the signal has half of the tone at its bin and half at the mirror image. The
 * impulse is real already. */
static double complex value_of(const struct tones *tones, const struct side *side, uint64_t i,
                               uint64_t phase, bool is_spectrum)
{
    double complex value = side->wave * tones->roots[phase];
    bool is_halved = is_real(tones) && is_spectrum;
    if (i == side->place)
        value += is_halved ? side->spike / 2 : side->spike;
    if (is_halved && (i ? tones->length - i : 0) == side->place)
        value += conj(side->spike) / 2;
    return value;
}

/* Writes one side to `target`, or else compares it with `found`. */
static void walk(struct tones *tones, uint64_t seed, uint64_t rows, bool is_spectrum, void *target,
                 const void *found)
{
    uint64_t width = width_of(tones, is_spectrum), at = 0;
    int parts = is_real(tones) && !is_spectrum ? 1 : 2;
    double tolerance = tones->is_double ? 1e-13 : 1e-5;
    for (uint64_t row = 0; row < rows; row++) {
        struct side side = side_of(tones, seed, row, is_spectrum);
        for (uint64_t i = 0, phase = 0; i < width; i++) {
            double complex value = value_of(tones, &side, i, phase, is_spectrum);
            phase += side.step - (phase + side.step < tones->length ? 0 : tones->length);
            for (int part = 0; part < parts; part++, at++) {
                double number = part ? cimag(value) : creal(value);
                if (target && tones->is_double)
                    ((double *)target)[at] = number;
                else if (target)
                    ((float *)target)[at] = (float)number;
                else
                    number -=
                        tones->is_double ? ((const double *)found)[at] : ((const float *)found)[at];
                if (!target && !(fabs(number) <= tolerance))
                    program_fail("wrong result: value %" PRIu64 " of row %" PRIu64 " of %" PRIu64
                                 " is off by %.3g (transform %u, length %" PRIu64 ")",
                                 i, row, rows, number, tones->transform, tones->length);
            }
        }
    }
}

static void fill(void *context, uint64_t seed, uint64_t rows, void *input)
{
    struct tones *tones = context;
    walk(tones, seed, rows, takes_spectrum(tones), input, NULL);
}

static void check(void *context, uint64_t seed, uint64_t rows, const void *output)
{
    struct tones *tones = context;
    walk(tones, seed, rows, !takes_spectrum(tones), NULL, output);
}

struct recipe tones_recipe(struct tones *tones, uint64_t rows)
{
    return (struct recipe){
        .spec = spec_of(tones, rows), .row_step = 1, .context = tones, .fill = fill, .check = check
    };
}
