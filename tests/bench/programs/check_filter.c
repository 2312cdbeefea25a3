#include "tests/bench/programs/check_filter.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define PERIOD 1021 /* of the frequency; a prime, so that no misplaced block keeps its phase */
#define SHARES 64   /* of the signal, for the cores */
/* Well above rounding, and below the 1 / sqrt(samples) that one wrong sample causes. */
#define TOLERANCE 1e-5

struct summation {
    const struct check_filter *check;
    const struct stretch *stretches;
    double complex *sums;
};

static void sum_stretch(void *context, uint64_t index)
{
    const struct summation *summation = context;
    struct stretch stretch = summation->stretches[index];
    double complex sum = 0;
    for (uint64_t i = 0, turn = stretch.first % PERIOD; i < stretch.count; i++) {
        sum += stretch.samples[i] * summation->check->roots[turn];
        turn = turn + 1 == PERIOD ? 0 : turn + 1;
    }
    summation->sums[index] = sum;
}

static double complex spectrum_of(const struct check_filter *check, const struct stretch *stretches,
                                  uint64_t count)
{
    double complex *sums = program_allocate(count, sizeof *sums), total = 0;
    parallel_for(count, sum_stretch, &(struct summation){ check, stretches, sums });
    for (uint64_t i = 0; i < count; i++)
        total += sums[i];
    free(sums);
    return total;
}

void check_filter_prepare(struct check_filter *check)
{
    check->roots = program_allocate(PERIOD, sizeof *check->roots);
    for (int i = 0; i < PERIOD; i++)
        check->roots[i] = cexp(2 * M_PI * i / PERIOD * (double complex)I);
    struct stretch shares[SHARES];
    for (uint64_t i = 0; i < SHARES; i++) {
        uint64_t first = i * check->signal.count / SHARES;
        uint64_t end = (i + 1) * check->signal.count / SHARES;
        shares[i] = (struct stretch){ check->signal.samples + first, first, end - first };
    }
    check->product = spectrum_of(check, shares, SHARES) * spectrum_of(check, &check->taps, 1);
}

void check_filter_release(struct check_filter *check)
{
    free(check->roots);
}

static void judge(struct check_filter *check, double complex difference, uint64_t samples,
                  const char *what, uint64_t position)
{
    double typical = 2 * SAMPLES_VARIANCE * sqrt((double)(check->taps.count * samples));
    program_judge(cabs(difference) / typical, TOLERANCE, what, position);
    check->worst_error = fmax(check->worst_error, cabs(difference) / typical);
}

static void check_sample(struct check_filter *check, struct stretch piece, uint64_t place)
{
    uint64_t index = piece.first + place;
    double complex sum = 0;
    for (uint64_t tap = 0; tap < check->taps.count && tap <= index; tap++)
        if (index - tap < check->signal.count)
            sum += (double complex)check->taps.samples[tap] * check->signal.samples[index - tap];
    judge(check, piece.samples[place] - sum, 1, "sample", index);
}

void check_filter_output(struct check_filter *check, const struct stretch *pieces, uint64_t count)
{
    uint64_t next = 0, whole = check->signal.count + check->taps.count - 1;
    for (const struct stretch *piece = pieces; piece < pieces + count; piece++) {
        if (piece->count == 0)
            continue;
        if (piece->first != next)
            program_fail("wrong result: sample %" PRIu64 " came for %" PRIu64, piece->first, next);
        next += piece->count;
        check_sample(check, *piece, 0);
        check_sample(check, *piece, samples_random(check->rounds, next) % piece->count);
        check_sample(check, *piece, piece->count - 1);
    }
    if (next != whole)
        program_fail("wrong result: %" PRIu64 " samples came of %" PRIu64, next, whole);
    judge(check, spectrum_of(check, pieces, count) - check->product, whole,
          "the spectrum of the samples up to", whole);
    check->rounds++;
}
