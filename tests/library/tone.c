#include "tests/library/tone.h"

#include <math.h>

static fftd_array *begin_array(fftd_client *client, uint32_t dtype, const void *value)
{
    fftd_array *array;
    assert_ok(
        fftd_array_create_with(client, dtype, 1, (uint64_t[]){ 1 }, value, FFTD_NO_WAIT, &array));
    return array;
}

fftd_array *tone_tuning(fftd_client *client, double frequency)
{
    return begin_array(client, FFTD_F64, &frequency);
}

struct tone tone_open(fftd_client *client, uint64_t first, uint64_t flags)
{
    struct tone tone = { .client = client, .now = { -1, 1 / 64.0 }, .position = first };
    const struct fftd_stream_options options = { sizeof options, first, flags };
    struct fftd_spec spec = support_spec("convolve f32 0 filter_shape=1 block=16");
    fftd_array *filter = begin_array(client, FFTD_F32, &tone.now.gain);
    fftd_array *tuning = tone_tuning(client, tone.now.frequency);
    uint64_t room;
    spec.filter = filter;
    spec.tuning = tuning;
    assert_ok(fftd_stream_open_with(client, &spec, &options, &tone.stream));
    fftd_array_destroy(filter);
    fftd_array_destroy(tuning);
    assert_ok(fftd_stream_bytes(tone.stream, TONE_PIECE, &room));
    assert_in_range(room, 1, sizeof tone.output);
    return tone;
}

void tone_push(struct tone *tone, struct tone_change change, uint64_t flags)
{
    static const float ones[TONE_PIECE] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 };
    fftd_array *filter = NULL, *tuning = NULL;
    if (change.gain != 0) {
        tone->now.gain = change.gain;
        filter = begin_array(tone->client, FFTD_F32, &change.gain);
    }
    if (change.frequency != 0) {
        tone->now.frequency = change.frequency;
        tuning = tone_tuning(tone->client, change.frequency);
    }
    const struct fftd_piece piece = { .size = sizeof piece,
                                      .input = ones,
                                      .count = TONE_PIECE,
                                      .output = memset(tone->output, 0, sizeof tone->output),
                                      .flags = flags,
                                      .filter = filter,
                                      .tuning = tuning };
    assert_ok(fftd_stream_push(tone->stream, &piece, NULL));
    fftd_array_destroy(filter);
    fftd_array_destroy(tuning);
}

int tone_take(struct tone *tone)
{
    uint64_t first = tone->position;
    tone->position += TONE_PIECE;
    tone->outcome.size = sizeof tone->outcome;
    int code = fftd_wait(tone->client, FFTD_ANY_JOB, PATIENCE_MS, &tone->outcome);
    if (code)
        return code;
    assert_int_equal(tone->outcome.first, first);
    assert_int_equal(tone->outcome.count, TONE_PIECE);
    for (uint64_t i = 0; i < TONE_PIECE; i++) {
        double turns = tone->now.frequency * (double)((first + i) % 64);
        assert_true(cabs(tone->output[i] / tone->now.gain - cexp(-2 * I * M_PI * turns)) < 1e-4);
    }
    return 0;
}
