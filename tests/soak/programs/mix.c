/* One client of the soak. It runs random episodes until it has checked --jobs jobs, --seconds have
 * passed, or its input is a pipe that has closed. Then it prints its counts. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"
#include "tests/soak/programs/feed.h"
#include "tests/soak/programs/loop.h"
#include "tests/soak/programs/receiver.h"
#include "tests/soak/programs/tones.h"

#define LARGE_PERIOD 16 /* with --large, the first of so many episodes is large */
/* Large jobs outgrow libfftd's circular buffer, so that they wrap around it. */
#define LARGE_SAMPLES (UINT64_C(3) << 20)
#define STEADY_FACTOR 8 /* a steady episode has so many times the jobs */

enum work { WORK_TONES, WORK_CHAIN, WORK_STREAM, WORK_RECEIVER, WORK_LOOP };

struct kind {
    enum work work;
    enum chain_kind chain;
    enum receiver_op op;
    struct tones tones;
    /* The most rows of tones, a loop's rows, a chain's samples, or a receiver's frames. */
    uint64_t size;
    uint64_t jobs, weight;
};

#define TONES(transform, is_double, length)                                                        \
    WORK_TONES, .tones = { transform, is_double, length, NULL }

/* Few lengths, since a GPU compiles kernels for each. The last two miss the express lane. */
static struct kind small_kinds[] = {
    { TONES(FFTD_FFT, false, 64), .size = 4, .jobs = 64, .weight = 11 },
    { TONES(FFTD_IFFT, true, 64), .size = 4, .jobs = 64, .weight = 10 },
    { TONES(FFTD_RFFT, false, 1024), .size = 2, .jobs = 64, .weight = 10 },
    { TONES(FFTD_IRFFT, false, 1024), .size = 2, .jobs = 64, .weight = 6 },
    { TONES(FFTD_RFFT, true, 255), .size = 2, .jobs = 64, .weight = 6 },
    { TONES(FFTD_IRFFT, true, 255), .size = 2, .jobs = 64, .weight = 5 },
    { TONES(FFTD_FFT, false, 1024), .size = 1, .jobs = 64, .weight = 6 },
    { WORK_CHAIN, .chain = CHAIN_FILTER, .size = 1024, .jobs = 32, .weight = 6 },
    { WORK_CHAIN, .chain = CHAIN_PARTITIONED, .size = 1024, .jobs = 16, .weight = 1 },
    { WORK_CHAIN, .chain = CHAIN_SPECTRA, .size = 512, .jobs = 32, .weight = 7 },
    { WORK_STREAM, .chain = CHAIN_FILTER, .size = 1000, .jobs = 32, .weight = 5 },
    { WORK_STREAM, .chain = CHAIN_PARTITIONED, .size = 1000, .jobs = 32, .weight = 2 },
    { WORK_STREAM, .chain = CHAIN_SUMS, .size = 1000, .jobs = 32, .weight = 5 },
    { WORK_STREAM, .chain = CHAIN_SPECTRA, .size = 384, .jobs = 32, .weight = 7 },
    { WORK_RECEIVER, .op = RECEIVER_TUNING, .size = 4, .jobs = 16, .weight = 1 },
    { WORK_RECEIVER, .op = RECEIVER_CROSS, .size = 4, .jobs = 16, .weight = 1 },
    { WORK_RECEIVER, .op = RECEIVER_PEAKS, .size = 4, .jobs = 16, .weight = 1 },
    { WORK_LOOP, .size = 4, .jobs = 16, .weight = 6 },
    { TONES(FFTD_IFFT, false, 1024), .size = 64, .jobs = 6, .weight = 3 },
    { TONES(FFTD_FFT, true, 65536), .size = 1, .jobs = 2, .weight = 1 },
};
#define TOTAL_WEIGHT 100

/* These come in turn, so that even a few clients meet them all. */
static struct kind large_kinds[] = {
    { TONES(FFTD_FFT, false, 1024), .size = 2560, .jobs = 3 },
    { WORK_STREAM, .chain = CHAIN_FILTER, .size = LARGE_SAMPLES, .jobs = 4 },
    { TONES(FFTD_FFT, false, 5 << 18), .size = 1, .jobs = 2 },
    { WORK_CHAIN, .chain = CHAIN_FILTER, .size = LARGE_SAMPLES, .jobs = 2 },
    { WORK_STREAM, .chain = CHAIN_SUMS, .size = LARGE_SAMPLES, .jobs = 4 },
    { WORK_CHAIN, .chain = CHAIN_SUMS, .size = LARGE_SAMPLES, .jobs = 2 },
    { WORK_LOOP, .size = 16384, .jobs = 2 },
};

struct mix {
    struct session session;
    uint64_t scale; /* multiplies the size of every job */
    uint64_t episodes, next_large;
    bool stays; /* on one connection, so that a leak that ends with it shows */
    bool has_large;
};

static struct kind *draw_small_kind(struct session *session)
{
    struct kind *kind = small_kinds;
    for (uint64_t left = session_draw(session, TOTAL_WEIGHT); left >= kind->weight; kind++)
        left -= kind->weight;
    return kind;
}

static void run_kind(struct mix *mix, const struct episode *episode, struct kind *kind)
{
    struct session *session = &mix->session;
    uint64_t size = mix->scale * kind->size;
    if (kind->work == WORK_TONES) {
        struct recipe recipe = tones_recipe(&kind->tones, size);
        recipe.row_step = mix->scale;
        pipeline_run(session, episode, &recipe);
        return;
    }
    if (kind->work == WORK_RECEIVER) {
        receiver_run(session, episode, kind->op, size);
        return;
    }
    if (kind->work == WORK_LOOP) {
        loop_run(session, episode, size);
        return;
    }
    struct chain chain;
    chain_open(&chain, session, kind->chain, kind->work == WORK_STREAM ? 0 : size);
    if (kind->work == WORK_STREAM) {
        feed_run(session, episode, &chain, size);
    } else {
        struct recipe recipe = chain_recipe(&chain);
        pipeline_run(session, episode, &recipe);
    }
    chain_close(&chain, session);
}

static void run_episode(struct mix *mix)
{
    struct session *session = &mix->session;
    if (!session->client)
        session_connect(session);
    bool is_large = mix->has_large && mix->episodes++ % LARGE_PERIOD == 0;
    struct kind *kind =
        is_large ? &large_kinds[mix->next_large++ % (sizeof large_kinds / sizeof *large_kinds)]
                 : draw_small_kind(session);
    uint64_t ending = session_draw(session, 16), before = session->tally.checked;
    bool is_steady = kind->jobs > STEADY_FACTOR && session_draw(session, 8) == 0;
    struct episode episode = {
        .jobs = kind->jobs * (is_steady ? STEADY_FACTOR : 1),
        .depth = 1 + session_draw(session, kind->jobs > SESSION_DEPTH ? SESSION_DEPTH : 2),
        .is_large = is_large,
        .is_steady = is_steady,
        .walks_out = ending == 0 && !mix->stays,
    };
    run_kind(mix, &episode, kind);
    if (is_large)
        session->tally.large += session->tally.checked - before;
    if (ending == 1 && !mix->stays)
        session_leave(session);
}

static bool is_dismissed(void)
{
    struct pollfd input = { .fd = STDIN_FILENO };
    return poll(&input, 1, 0) > 0 && input.revents & POLLHUP;
}

static void print_tally(const struct tally *tally)
{
    printf("{\"checked\": %" PRIu64 ", \"large\": %" PRIu64 ", \"cancelled\": %" PRIu64
           ", \"abandoned\": %" PRIu64 ", \"lost\": %" PRIu64 ", ",
           tally->checked, tally->large, tally->cancelled, tally->abandoned, tally->lost);
    printf("\"connections\": %" PRIu64 ", \"buffers\": %" PRIu64 ", \"plans\": %" PRIu64
           ", \"arrays\": %" PRIu64 ", \"streams\": %" PRIu64 ", \"device arrays\": %" PRIu64 "}\n",
           tally->connections, tally->buffers, tally->plans, tally->arrays, tally->streams,
           tally->device_arrays);
}

int main(int argc, char **argv)
{
    struct mix mix = { .session = { .seed = 1 }, .scale = 1 };
    struct session *session = &mix.session;
    uint64_t jobs = UINT64_MAX, seconds = UINT64_MAX;
    program_read_flags(argc, argv,
                       (struct flag[]){ { "seed", .number = &session->seed },
                                        { "scale", .number = &mix.scale },
                                        { "jobs", .number = &jobs },
                                        { "seconds", .number = &seconds },
                                        { "stays", .present = &mix.stays },
                                        { "large", .present = &mix.has_large },
                                        { "copy-threads", .number = &session->copy_threads },
                                        { "expects-kills", .present = &session->expects_kills },
                                        { 0 } });
    mix.next_large = session->seed;
    session->seed = samples_random(session->seed, 0);
    double end = program_seconds() + (double)seconds;
    while (session->tally.checked < jobs && program_seconds() < end && !is_dismissed())
        run_episode(&mix);
    session_leave(session);
    print_tally(&session->tally);
    return 0;
}
