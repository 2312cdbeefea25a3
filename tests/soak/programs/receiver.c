#include "tests/soak/programs/receiver.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>

#include "tests/bench/programs/direct_dft.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"
#include "tests/soak/programs/pipeline.h"

#define FRAME 64
#define TUNINGS 2
#define TONE 4 /* so far above the noise that its bin is always the greatest */
#define TOLERANCE 1e-4

struct receiver {
    uint64_t channels, frames; /* a channel's frames follow those of the one before */
    double frequencies[TUNINGS];
    struct direct_dft dft; /* of one frame */
};

/* One record of the result of `peaks`. */
struct peak {
    double value, real, imaginary, template, count, bin;
};

static uint64_t tone_bin(uint64_t seed, uint64_t frame)
{
    return samples_random(~seed, frame) % FRAME;
}

static float complex sample(const struct receiver *receiver, uint64_t seed, uint64_t at)
{
    double complex noise = samples_value(seed, 2 * at) + samples_value(seed, 2 * at + 1) * I;
    uint64_t phase = tone_bin(seed, at / FRAME) * at % FRAME;
    return (float complex)(TONE * receiver->dft.roots[DIRECT_DFT_AXES - 1][phase] + noise);
}

static void fill(void *context, uint64_t seed, uint64_t rows, void *input)
{
    (void)rows;
    const struct receiver *receiver = context;
    for (uint64_t at = 0; at < receiver->channels * receiver->frames * FRAME; at++)
        ((float complex *)input)[at] = sample(receiver, seed, at);
}

/* Shifts `frequency` to 0, and scales as norm=forward does, so that one tolerance fits all ops. */
static void spectrum_of(const struct receiver *receiver, uint64_t seed, uint64_t frame,
                        double frequency, double complex bins[FRAME])
{
    double complex tuned[FRAME];
    for (uint64_t i = 0, at = frame * FRAME; i < FRAME; i++, at++)
        tuned[i] = sample(receiver, seed, at) * cexp(-2 * M_PI * I * frequency * (double)at);
    for (unsigned bin = 0; bin < FRAME; bin++) {
        const uint64_t point[] = { 0, 0, bin };
        bins[bin] = direct_dft_at(&receiver->dft, tuned, DIRECT_DFT_COMPLEX, -1, point) / FRAME;
    }
}

static void check_tuned(void *context, uint64_t seed, uint64_t rows, const void *output)
{
    (void)rows;
    const struct receiver *receiver = context;
    const float complex *found = output;
    double complex bins[FRAME];
    for (int tuning = 0; tuning < TUNINGS; tuning++) {
        for (uint64_t frame = 0; frame < receiver->frames; frame++) {
            spectrum_of(receiver, seed, frame, receiver->frequencies[tuning], bins);
            for (int bin = 0; bin < FRAME; bin++)
                program_judge(cabs(*found++ - bins[bin]), TOLERANCE, "tuned frame", frame);
        }
    }
}

static void check_cross(void *context, uint64_t seed, uint64_t rows, const void *output)
{
    (void)rows;
    const struct receiver *receiver = context;
    const float complex *found = output;
    double complex x[FRAME], y[FRAME], sums[3 * FRAME] = { 0 };
    for (uint64_t frame = 0; frame < receiver->frames; frame++) {
        spectrum_of(receiver, seed, frame, 0, x);
        spectrum_of(receiver, seed, receiver->frames + frame, 0, y);
        for (int bin = 0; bin < FRAME; bin++) {
            sums[bin] += x[bin] * conj(x[bin]);
            sums[FRAME + bin] += x[bin] * conj(y[bin]);
            sums[2 * FRAME + bin] += y[bin] * conj(y[bin]);
        }
    }
    for (unsigned i = 0; i < 3 * FRAME; i++)
        program_judge(cabs(found[i] - sums[i] / (double)receiver->frames), TOLERANCE, "product", i);
}

static void check_peaks(void *context, uint64_t seed, uint64_t rows, const void *output)
{
    (void)rows;
    const struct receiver *receiver = context;
    const struct peak *found = output;
    double complex bins[FRAME];
    for (uint64_t frame = 0; frame < receiver->frames; frame++, found++) {
        uint64_t bin = tone_bin(seed, frame);
        spectrum_of(receiver, seed, frame, 0, bins);
        double error = fabs(found->value - cabs(bins[bin])) +
                       cabs(found->real + found->imaginary * I - bins[bin]) +
                       fabs(found->template) + fabs(found->count - 1) +
                       fabs(found->bin - (double)bin);
        program_judge(error, TOLERANCE, "the peak of frame", frame);
    }
}

static fftd_array *create_tuning(struct receiver *receiver, struct session *session)
{
    for (int i = 0; i < TUNINGS; i++)
        receiver->frequencies[i] = (double)session_draw(session, 1000) / 1000 - 0.5;
    return session_create_array(session, FFTD_F64, TUNINGS, receiver->frequencies);
}

void receiver_run(struct session *session, const struct episode *episode, enum receiver_op op,
                  uint64_t frames)
{
    static const struct {
        const char *keys;
        uint64_t channels;
        void (*check)(void *context, uint64_t seed, uint64_t rows, const void *output);
    } ops[] = {
        [RECEIVER_TUNING] = { "tunings=2", 1, check_tuned },
        [RECEIVER_CROSS] = { "cross reduce=mean", 2, check_cross },
        [RECEIVER_PEAKS] = { "form=magnitude peaks=1 threshold=2", 1, check_peaks },
    };
    struct receiver receiver = { .channels = ops[op].channels,
                                 .frames = frames,
                                 .dft = { .lengths = { 1, 1, FRAME }, .is_double = true } };
    direct_dft_prepare(&receiver.dft);
    struct recipe recipe = {
        .spec = session_spec("fft cf32 %" PRIu64 "x%" PRIu64 " frame=%d norm=forward %s",
                             receiver.channels, frames * FRAME, FRAME, ops[op].keys),
        .context = &receiver,
        .fill = fill,
        .check = ops[op].check,
    };
    fftd_array *tuning = op == RECEIVER_TUNING ? create_tuning(&receiver, session) : NULL;
    recipe.spec.tuning = tuning;
    pipeline_run(session, episode, &recipe);
    session_destroy_array(session, tuning);
    direct_dft_release(&receiver.dft);
}
