#include "tests/soak/programs/chains.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>

#include "tests/bench/programs/direct_dft.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define TAPS 5
#define PARTITIONED_TAPS 20
#define PARTITIONED_BLOCK 8
#define IQ_OFFSET 127.5
#define TOLERANCE 1e-4

static void create_array(struct chain *chain, struct session *session, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        chain->weights[i] = (float)session_draw(session, 200) / 100 - 1;
    chain->array = session_create_array(session, FFTD_F32, count, chain->weights);
}

/* A job gives one row, and a stream one for each group. */
static void open_spectra(struct chain *chain, struct session *session, uint64_t samples)
{
    chain->spec = session_spec("fft cu8 %" PRIu64 " offset=%g frame=%d form=power reduce=mean",
                               samples, IQ_OFFSET, CHAIN_FRAME);
    chain->spec.group = samples ? 0 : CHAIN_GROUP;
    chain->sample_bytes = 2;
    if (session_draw(session, 2)) {
        create_array(chain, session, CHAIN_FRAME);
        chain->spec.weights = chain->array;
        return;
    }
    chain->spec.window = FFTD_WINDOW_HANN;
    for (int i = 0; i < CHAIN_FRAME; i++)
        chain->weights[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * i / CHAIN_FRAME));
}

void chain_open(struct chain *chain, struct session *session, enum chain_kind kind,
                uint64_t samples)
{
    *chain = (struct chain){ .kind = kind, .sample_bytes = sizeof(float) };
    if (kind == CHAIN_FILTER || kind == CHAIN_PARTITIONED) {
        chain->taps = kind == CHAIN_FILTER ? TAPS : PARTITIONED_TAPS;
        chain->spec =
            session_spec("convolve f32 %" PRIu64 " filter_shape=%" PRIu64, samples, chain->taps);
        chain->spec.block = kind == CHAIN_FILTER ? 0 : PARTITIONED_BLOCK;
        create_array(chain, session, chain->taps);
        chain->spec.filter = chain->array;
    } else if (kind == CHAIN_SUMS) {
        chain->spec = session_spec("rfft f32 %" PRIu64 " frame=%d reduce=sum group=%d bins=1",
                                   samples, CHAIN_FRAME, CHAIN_GROUP);
    } else {
        open_spectra(chain, session, samples);
    }
}

void chain_close(struct chain *chain, const struct session *session)
{
    session_destroy_array(session, chain->array);
}

static uint8_t iq_part(uint64_t seed, uint64_t index)
{
    return (uint8_t)samples_random(seed, index);
}

void chain_fill(const struct chain *chain, struct signal signal, void *input)
{
    uint64_t count = signal.end - signal.start;
    if (chain->kind == CHAIN_SPECTRA)
        for (uint64_t i = 0; i < 2 * count; i++)
            ((uint8_t *)input)[i] = iq_part(signal.seed, 2 * signal.start + i);
    else
        for (uint64_t i = 0; i < count; i++)
            ((float *)input)[i] = (float)samples_value(signal.seed, signal.start + i);
}

static void check_filtered(const struct chain *chain, struct signal signal, uint64_t at,
                           double found)
{
    for (uint64_t k = 0; k < chain->taps && signal.start + k <= at; k++)
        if (at - k < signal.end)
            found -= chain->weights[k] * samples_value(signal.seed, at - k);
    program_judge(fabs(found), TOLERANCE, "filtered sample", at);
}

static void check_sum(struct signal part, double found)
{
    for (uint64_t at = part.start; at < part.end; at++)
        found -= samples_value(part.seed, at);
    program_judge(fabs(found), TOLERANCE, "the sum from sample", part.start);
}

static void check_spectrum(const struct chain *chain, struct signal part, const float *found)
{
    struct direct_dft dft = { .lengths = { 1, 1, CHAIN_FRAME }, .is_double = true };
    double complex frame[CHAIN_FRAME];
    double powers[CHAIN_FRAME] = { 0 }, typical = 0;
    double share = CHAIN_FRAME / (double)(part.end - part.start);
    direct_dft_prepare(&dft);
    for (uint64_t at = part.start; at < part.end;) {
        for (int i = 0; i < CHAIN_FRAME; i++, at++)
            frame[i] = chain->weights[i] * (iq_part(part.seed, 2 * at) - IQ_OFFSET +
                                            (iq_part(part.seed, 2 * at + 1) - IQ_OFFSET) * I);
        for (unsigned bin = 0; bin < CHAIN_FRAME; bin++) {
            double complex sum =
                direct_dft_at(&dft, frame, DIRECT_DFT_COMPLEX, -1, (uint64_t[]){ 0, 0, bin });
            powers[bin] += creal(sum * conj(sum)) * share;
        }
    }
    direct_dft_release(&dft);
    for (int bin = 0; bin < CHAIN_FRAME; bin++)
        typical += powers[bin] / CHAIN_FRAME;
    for (int bin = 0; bin < CHAIN_FRAME; bin++)
        program_judge(fabs(found[bin] - powers[bin]) / typical, TOLERANCE,
                      "the spectrum from sample", part.start);
}

uint64_t chain_check(const struct chain *chain, struct signal signal,
                     const struct fftd_outcome *outcome, const void *output)
{
    const float *found = output;
    if (chain->taps) {
        for (uint64_t i = 0; i < outcome->count; i++)
            check_filtered(chain, signal, outcome->first + i, found[i]);
        return outcome->count;
    }
    struct signal part = { .seed = signal.seed, .end = outcome->first };
    for (uint64_t row = 0; row < outcome->count; row++) {
        part.start = part.end;
        part.end += CHAIN_FRAME * (row + 1 < outcome->count ? CHAIN_GROUP : outcome->frames);
        if (chain->kind == CHAIN_SUMS)
            check_sum(part, found[2 * row]); /* the real part of the row's one bin */
        else
            check_spectrum(chain, part, found + row * CHAIN_FRAME);
    }
    return part.end - outcome->first;
}

uint64_t chain_coverage(const struct chain *chain, uint64_t length)
{
    return chain->taps ? length + chain->taps - 1 : length / CHAIN_FRAME * CHAIN_FRAME;
}

static void fill_job(void *context, uint64_t seed, uint64_t rows, void *input)
{
    (void)rows;
    const struct chain *chain = context;
    chain_fill(chain, (struct signal){ .seed = seed, .end = chain->spec.shape[0] }, input);
}

static void check_job(void *context, uint64_t seed, uint64_t rows, const void *output)
{
    (void)rows;
    const struct chain *chain = context;
    uint64_t samples = chain->spec.shape[0], frames = samples / CHAIN_FRAME;
    struct fftd_outcome whole = { .frames = chain->spec.group ? chain->spec.group : frames };
    whole.count = chain->taps ? chain_coverage(chain, samples) : frames / whole.frames;
    chain_check(chain, (struct signal){ .seed = seed, .end = samples }, &whole, output);
}

struct recipe chain_recipe(struct chain *chain)
{
    return (struct recipe){
        .spec = chain->spec, .context = chain, .fill = fill_job, .check = check_job
    };
}
