#include "tests/soak/programs/filters.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

enum { TAPS = 5, JOBS = 12, SAMPLES = 1000, FRAME = 64, GROUP = 4 };
#define TOLERANCE 1e-4

struct signal {
    uint64_t seed, length;
    float taps[TAPS];
    struct memory input, output;
    uint64_t output_bytes;
};

static void open_signal(struct session *session, struct signal *signal, uint64_t output_bytes)
{
    signal->input = session_allocate(session, session->scale * SAMPLES * sizeof(float));
    signal->output = session_allocate(session, output_bytes);
    signal->output_bytes = output_bytes;
    signal->seed = session_draw(session, UINT64_MAX);
}

static void close_signal(struct session *session, const struct signal *signal)
{
    session_free(session, signal->input);
    session_free(session, signal->output);
}

static void extend(struct signal *signal, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        ((float *)signal->input.at)[i] = (float)samples_value(signal->seed, signal->length++);
    memset(signal->output.at, SAMPLES_POISON_BYTE, signal->output_bytes);
}

static fftd_array *create_filter(struct session *session, struct signal *signal)
{
    for (int i = 0; i < TAPS; i++)
        signal->taps[i] = (float)session_draw(session, 200) / 100 - 1;
    fftd_array *filter;
    client_require(fftd_array_create(session->client, FFTD_F32, 1, (uint64_t[]){ TAPS },
                                     signal->taps, &filter),
                   "fftd_array_create");
    session->tally.filters++;
    return filter;
}

static void check_filtered(const struct signal *signal, uint64_t first, uint64_t count)
{
    for (uint64_t at = first; at < first + count; at++) {
        double error = ((const float *)signal->output.at)[at - first];
        for (uint64_t k = 0; k < TAPS && k <= at; k++)
            if (at - k < signal->length)
                error -= signal->taps[k] * samples_value(signal->seed, at - k);
        program_judge(fabs(error), TOLERANCE, "filtered sample", at);
    }
}

/* Returns the samples that the rows cover. Each row is one complex number. */
static uint64_t check_sums(const struct signal *signal, const struct fftd_outcome *outcome)
{
    uint64_t at = outcome->first;
    for (uint64_t row = 0; row < outcome->count; row++) {
        double error = ((const float *)signal->output.at)[2 * row];
        for (uint64_t i = 0; i < FRAME * (row + 1 < outcome->count ? GROUP : outcome->frames); i++)
            error -= samples_value(signal->seed, at++);
        program_judge(fabs(error), TOLERANCE, "the sum before sample", at);
    }
    return at - outcome->first;
}

void filters_run_jobs(struct session *session)
{
    uint64_t count = session->scale * SAMPLES, results = count + TAPS - 1;
    struct signal signal;
    open_signal(session, &signal, results * sizeof(float));
    struct fftd_spec spec = session_spec("convolve f32 %" PRIu64 " filter_shape=%d", count, TAPS);
    fftd_array *filter = create_filter(session, &signal);
    spec.filter = filter;
    for (int job = 0; job < JOBS; job++) {
        signal.seed++;
        signal.length = 0;
        extend(&signal, count);
        client_require(fftd_run(session->client, &spec, signal.input.at, signal.output.at),
                       "fftd_run");
        check_filtered(&signal, 0, results);
        session->tally.checked++;
    }
    fftd_array_destroy(filter);
    close_signal(session, &signal);
}

static void run_stream(struct session *session, const struct fftd_spec *spec, struct signal *signal)
{
    fftd_stream *stream;
    uint64_t most = session->scale * SAMPLES, room, covered = 0;
    client_require(fftd_stream_open(session->client, spec, &stream), "fftd_stream_open");
    client_require(fftd_stream_bytes(stream, most, &room), "fftd_stream_bytes");
    open_signal(session, signal, room);
    for (int left = JOBS; left-- > 0;) {
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = signal->input.at,
                                    .count = 1 + session_draw(session, most),
                                    .output = signal->output.at,
                                    .flags = left ? 0 : FFTD_FLUSH };
        uint64_t id;
        struct fftd_outcome outcome;
        extend(signal, piece.count);
        client_require(fftd_stream_push(stream, &piece, &id), "fftd_stream_push");
        client_require(session_wait(session, id, &outcome), "a piece");
        if (outcome.count && outcome.first != covered)
            program_fail("lost result: a stream skips from sample %" PRIu64, covered);
        if (spec->filter)
            check_filtered(signal, covered, outcome.count);
        covered += spec->filter ? outcome.count : check_sums(signal, &outcome);
        session->tally.checked++;
    }
    if (covered != (spec->filter ? signal->length + TAPS - 1 : signal->length / FRAME * FRAME))
        program_fail("lost result: a stream ends at sample %" PRIu64, covered);
    fftd_stream_close(stream);
    close_signal(session, signal);
    session->tally.streams++;
}

void filters_run_stream(struct session *session)
{
    struct signal signal = { 0 };
    struct fftd_spec spec = session_spec("convolve f32 0 filter_shape=%d", TAPS);
    fftd_array *filter = create_filter(session, &signal);
    spec.filter = filter;
    run_stream(session, &spec, &signal);
    fftd_array_destroy(filter);
}

void filters_run_sums(struct session *session)
{
    struct fftd_spec spec =
        session_spec("rfft f32 0 frame=%d reduce=sum group=%d bins=1", FRAME, GROUP);
    run_stream(session, &spec, &(struct signal){ 0 });
}
