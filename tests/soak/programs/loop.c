#include "tests/soak/programs/loop.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define LENGTH 64
#define MOST_REPEATS 3
#define ENDLESS (UINT64_C(1) << 40)
#define TOLERANCE 1e-3F

enum { SIGNAL, SPECTRUM, RAMP, MEANS, ARRAYS };

struct loop {
    struct session *session;
    uint64_t rows, seed;
    uint64_t jobs, turns; /* that were submitted */
    fftd_device_array *arrays[ARRAYS];
    struct fftd_spec forward, inverse;
};

static float complex sample_at(const struct loop *loop, uint64_t index)
{
    uint64_t bits = samples_random(loop->seed, index);
    return CMPLXF((float)(bits & 0xff) / 256, (float)(bits >> 8 & 0xff) / 256);
}

/* False if the arrays went with a daemon that was killed. */
static bool survives(const struct loop *loop, int code, const char *call)
{
    if (loop->session->expects_kills && code == FFTD_ARRAY_LOST)
        return false;
    client_require(code, call);
    return true;
}

static void create_arrays(struct loop *loop)
{
    const uint64_t shapes[ARRAYS][2] = { [SIGNAL] = { loop->rows, LENGTH },
                                         [SPECTRUM] = { loop->rows, LENGTH },
                                         [RAMP] = { 1, LENGTH },
                                         [MEANS] = { loop->rows, 1 } };
    for (int i = 0; i < ARRAYS; i++)
        client_require(
            fftd_device_create(loop->session->client, FFTD_CF32, 2, shapes[i], &loop->arrays[i]),
            "fftd_device_create");
    loop->session->tally.device_arrays += ARRAYS;
}

static bool upload(struct loop *loop, float complex *samples)
{
    float complex ramp[LENGTH];
    for (int bin = 0; bin < LENGTH; bin++)
        ramp[bin] = (float complex)cexp(-2 * M_PI * I * bin / LENGTH);
    for (uint64_t i = 0; i < loop->rows * LENGTH; i++)
        samples[i] = sample_at(loop, i);
    loop->jobs += 2;
    return survives(loop, fftd_device_write(loop->arrays[RAMP], ramp), "fftd_device_write") &&
           survives(loop, fftd_device_write(loop->arrays[SIGNAL], samples), "fftd_device_write");
}

static bool rotate(struct loop *loop, uint64_t repeats, uint64_t flags, uint64_t *id)
{
    fftd_device_array **arrays = loop->arrays;
    const struct fftd_step list[] = {
        { .size = sizeof *list,
          .output = arrays[SPECTRUM],
          .spec = &loop->forward,
          .input = arrays[SIGNAL] },
        { .size = sizeof *list,
          .output = arrays[SPECTRUM],
          .expression = "a * b",
          .operands =
              (struct fftd_operand[]){ { .array = arrays[SPECTRUM] }, { .array = arrays[RAMP] } },
          .operand_count = 2 },
        { .size = sizeof *list,
          .output = arrays[SIGNAL],
          .spec = &loop->inverse,
          .input = arrays[SPECTRUM] },
        { .size = sizeof *list,
          .output = arrays[MEANS],
          .expression = "a",
          .operands = &(struct fftd_operand){ .array = arrays[SIGNAL] },
          .operand_count = 1,
          .reduce = FFTD_REDUCE_MEAN,
          .axes = { 1 },
          .axis_count = 1 },
    };
    struct fftd_steps steps = { .size = sizeof steps,
                                .steps = list,
                                .count = sizeof list / sizeof *list,
                                .repeats = repeats,
                                .flags = flags,
                                .priority = session_draw(loop->session, 3) };
    return survives(loop, fftd_submit_steps(loop->session->client, &steps, id),
                    "fftd_submit_steps");
}

static bool rotate_often(struct loop *loop, uint64_t jobs)
{
    for (uint64_t job = 0; job < jobs; job++) {
        uint64_t repeats = 1 + session_draw(loop->session, MOST_REPEATS);
        uint64_t flags = FFTD_NO_OUTCOME | (session_draw(loop->session, 2) ? FFTD_MORE : 0);
        if (!rotate(loop, repeats, flags, NULL))
            return false;
        loop->jobs++;
        loop->turns += repeats;
    }
    return true;
}

static void check_value(const struct loop *loop, float complex found, float complex wanted)
{
    if (!(cabsf(found - wanted) < TOLERANCE))
        program_fail("wrong result: a device array is off by %g after %" PRIu64 " turns",
                     cabsf(found - wanted), loop->turns);
}

static bool download(struct loop *loop, int array, float complex *samples)
{
    memset(samples, SAMPLES_POISON_BYTE, loop->rows * LENGTH * sizeof *samples);
    loop->jobs++;
    return survives(loop, fftd_device_read(loop->arrays[array], samples), "fftd_device_read");
}

static bool check(struct loop *loop, float complex *samples)
{
    if (!download(loop, SIGNAL, samples))
        return false;
    for (uint64_t i = 0; i < loop->rows * LENGTH; i++)
        check_value(loop, samples[i - i % LENGTH + (i + loop->turns) % LENGTH], sample_at(loop, i));
    if (!download(loop, MEANS, samples))
        return false;
    for (uint64_t row = 0; row < loop->rows; row++) {
        float complex sum = 0;
        for (uint64_t i = 0; i < LENGTH; i++)
            sum += sample_at(loop, row * LENGTH + i);
        check_value(loop, samples[row], sum / LENGTH);
    }
    return true;
}

static void cancel_endless(struct loop *loop, float complex *samples)
{
    struct session *session = loop->session;
    struct fftd_outcome outcome;
    uint64_t id;
    if (!rotate(loop, ENDLESS, 0, &id))
        return;
    client_require(fftd_cancel(session->client, id), "fftd_cancel");
    int codes[] = { session_wait(session, &outcome), FFTD_OK };
    codes[1] = fftd_device_read(loop->arrays[SIGNAL], samples);
    for (int i = 0; i < 2; i++)
        if (codes[i] != FFTD_CANCELLED && survives(loop, codes[i], "a cancelled loop"))
            program_fail("wrong result: a cancelled loop left no failure");
    session->tally.cancelled++;
}

void loop_run(struct session *session, const struct episode *episode, uint64_t rows)
{
    struct loop loop = { .session = session,
                         .rows = rows,
                         .seed = session_draw(session, UINT64_MAX),
                         .forward = session_spec("fft cf32 %" PRIu64 "x%d", rows, LENGTH),
                         .inverse = session_spec("ifft cf32 %" PRIu64 "x%d", rows, LENGTH) };
    struct memory memory =
        session_allocate(session, episode, rows * LENGTH * sizeof(float complex));
    float complex *samples = (float complex *)memory.at;
    create_arrays(&loop);
    bool is_whole = upload(&loop, samples) && rotate_often(&loop, episode->jobs);
    if (episode->walks_out) {
        rotate(&loop, ENDLESS, FFTD_NO_OUTCOME, NULL);
        session->tally.abandoned += loop.jobs;
        session_leave(session);
    } else {
        is_whole = is_whole && check(&loop, samples);
        *(is_whole ? &session->tally.checked : &session->tally.lost) += loop.jobs;
        if (is_whole && session_draw(session, 4) == 0)
            cancel_endless(&loop, samples);
        for (int i = 0; i < ARRAYS; i++)
            fftd_device_destroy(loop.arrays[i]);
    }
    session_free(session, memory);
}
