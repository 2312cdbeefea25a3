/* One job of --rows transforms of --length points, with a known answer. Each row is a few impulses
 * in zeroed memory, so nothing needs filling. Samples have 2 bytes and results, as power, have 4:
 * making shared memory takes longer than anything else. */
#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

enum { IMPULSES = 4, BLOCK = 1024, SPOTS = 2 };
/* The first impulse outweighs the others together, so no power is near 0 or above these. */
enum { GREAT = 120, LEAST_POWER = 30 * 30, MOST_POWER = 210 * 210 };
#define TOLERANCE 1e-4

struct huge {
    uint64_t rows, length, bins;
    bool is_real;
    fftd_client *client;
    uint64_t bytes[2];
    void *memory[2]; /* input, output */
};

struct impulse {
    uint64_t place;
    int8_t re, im;
};

/* The first is near the row's end, and each of the others is in a part of its own before that. */
static struct impulse impulse_of(const struct huge *huge, uint64_t row, uint64_t index)
{
    uint64_t bits = samples_random(1, row * IMPULSES + index);
    uint64_t part = (huge->length - 16) / (IMPULSES - 1);
    if (index == 0)
        return (struct impulse){ huge->length - 1 - bits % 16, GREAT, 0 };
    return (struct impulse){ (index - 1) * part + bits % part, (int8_t)(10 + (bits >> 48) % 11),
                             (int8_t)(huge->is_real ? 0 : (bits >> 56) % 21) };
}

static void allocate(void *context, uint64_t side)
{
    struct huge *huge = context;
    huge->memory[side] = client_allocate(huge->client, huge->bytes[side]);
}

static void fill_row(void *context, uint64_t row)
{
    const struct huge *huge = context;
    for (uint64_t index = 0; index < IMPULSES; index++) {
        struct impulse impulse = impulse_of(huge, row, index);
        int8_t *sample = (int8_t *)huge->memory[0] + 2 * (row * huge->length + impulse.place);
        /* A real sample is a little-endian i16, whose high byte is 0. */
        sample[0] = impulse.re;
        sample[1] = impulse.im;
    }
}

static double power_at(const struct huge *huge, uint64_t at)
{
    uint64_t bin = at % huge->bins, length = huge->length;
    if (!huge->is_real)
        bin = (bin + (length + 1) / 2) % length;
    double complex sum = 0;
    for (uint64_t index = 0; index < IMPULSES; index++) {
        struct impulse impulse = impulse_of(huge, at / huge->bins, index);
        double turns = (double)(impulse.place * bin % length) / (double)length;
        sum += (impulse.re + I * impulse.im) * cexp(-2 * M_PI * I * turns);
    }
    return creal(sum) * creal(sum) + cimag(sum) * cimag(sum);
}

/* Every value must be in range. The first and a random one must be exact. */
static void check_block(void *context, uint64_t block)
{
    const struct huge *huge = context;
    const float *output = huge->memory[1];
    uint64_t first = block * BLOCK, count = huge->rows * huge->bins - first;
    count = count < BLOCK ? count : BLOCK;
    for (uint64_t at = first; at < first + count; at++)
        if (!(output[at] >= LEAST_POWER && output[at] <= MOST_POWER))
            program_fail("wrong result: value %" PRIu64 " is %g", at, output[at]);
    const uint64_t spots[SPOTS] = { first, first + samples_random(2, block) % count };
    for (int i = 0; i < SPOTS; i++)
        program_judge(fabs(output[spots[i]] - power_at(huge, spots[i])) / (GREAT * GREAT),
                      TOLERANCE, "value", spots[i]);
}

int main(int argc, char **argv)
{
    struct huge huge = { .rows = 1 };
    program_read_flags(argc, argv,
                       (struct flag[]){ { "rows", .number = &huge.rows },
                                        { "length", .number = &huge.length },
                                        { "real", .present = &huge.is_real },
                                        { 0 } });
    if (huge.length < 32 || huge.length > UINT32_MAX)
        program_fail("--length must be from 32 to 2^32 - 1");
    huge.bins = huge.is_real ? huge.length / 2 + 1 : huge.length;
    uint64_t results = huge.rows * huge.bins, blocks = (results + BLOCK - 1) / BLOCK;
    huge.bytes[0] = 2 * huge.rows * huge.length;
    huge.bytes[1] = results * sizeof(float);
    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = huge.is_real ? FFTD_RFFT : FFTD_FFT,
                              .dtype = huge.is_real ? FFTD_I16 : FFTD_CI8,
                              .rank = 2,
                              .shape = { huge.rows, huge.length },
                              .form = FFTD_FORM_POWER,
                              .fftshift = !huge.is_real };

    double start = program_seconds();
    huge.client = client_connect();
    parallel_for(2, allocate, &huge);
    parallel_for(huge.rows, fill_row, &huge);
    double filled = program_seconds();
    client_require(fftd_run(huge.client, &spec, huge.memory[0], huge.memory[1]), "fftd_run");
    double ran = program_seconds();
    parallel_for(blocks, check_block, &huge);
    printf("{\"input_bytes\": %" PRIu64 ", \"output_bytes\": %" PRIu64 ", \"spots\": %" PRIu64
           ", \"setup_s\": %.3f, \"job_s\": %.3f, \"check_s\": %.3f}\n",
           huge.bytes[0], huge.bytes[1], blocks * SPOTS, filled - start, ran - filled,
           program_seconds() - ran);
    fftd_close(huge.client);
    return 0;
}
