/* What a stream was given, or was still waiting for, when its daemon went. */
#include <signal.h>

#include "tests/library/outage.h"
#include "tests/library/tone.h"

static const struct tone_change none;

CLIENT_TEST(the_latest_arrays_and_the_index_survive)
{
    const uint64_t first = (1ULL << 40) + 5;
    struct tone tone = tone_open(client, first, 0);
    tone_push(&tone, (struct tone_change){ .gain = 3 }, 0);
    assert_ok(tone_take(&tone));

    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGTERM);
    outage_await_exit(daemon);
    tone_push(&tone, (struct tone_change){ .frequency = 5 / 64.0 }, FFTD_NO_WAIT);
    assert_ok(tone_take(&tone));
    assert_true(tone.outcome.interrupted && tone.outcome.gap_count == 0);
    assert_int_equal(tone.outcome.gap_first, first + TONE_PIECE);

    outage_kill(outage_pid(client));
    tone_push(&tone, none, 0);
    assert_ok(tone_take(&tone));
    support_await_usage(client, "buffers", 2);
}

CLIENT_TEST(a_lost_piece_leaves_its_tuning_and_a_gap_from_the_first_index)
{
    struct tone tone = tone_open(client, 1000, 0);
    fftd_array *tuning = tone_tuning(client, tone.now.frequency = 7 / 64.0);
    const struct fftd_piece piece = { .size = sizeof piece,
                                      .input = (float[TONE_PIECE]){ 0 },
                                      .count = TONE_PIECE,
                                      .output = tone.output,
                                      .flags = FFTD_TIMED, /* so it needs no staging buffer */
                                      .tuning = tuning };
    assert_ok(fftd_array_ready(tuning, PATIENCE_MS));
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGSTOP);
    assert_ok(fftd_stream_push(tone.stream, &piece, NULL));
    fftd_array_destroy(tuning);
    outage_kill(daemon);
    assert_error(tone_take(&tone), FFTD_DISCONNECTED, "lost with the daemon");
    assert_true(tone.outcome.gap_first == 1000 && tone.outcome.gap_count == TONE_PIECE);
    tone_push(&tone, none, 0);
    assert_ok(tone_take(&tone));
}

CLIENT_TEST(a_gap_starts_after_the_last_frame_on_the_grid)
{
    struct fftd_spec spec = support_spec("fft f32 0 frame=8 keep_grid form=magnitude bins=1");
    const struct fftd_stream_options options = { .size = sizeof options, .first = 3 };
    const float ramp[16] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    float sums[4];
    const struct fftd_piece piece = {
        .size = sizeof piece, .input = ramp, .count = 16, .output = sums
    };
    struct fftd_outcome outcome = { .size = sizeof outcome };
    fftd_stream *stream;
    assert_ok(fftd_stream_open_with(client, &spec, &options, &stream));
    for (uint64_t round = 0; round < 2; round++) {
        if (round)
            outage_kill(outage_pid(client));
        assert_ok(fftd_stream_push(stream, &piece, NULL));
        assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
        assert_int_equal(outcome.first, 8 + 16 * round);
        assert_true(outcome.count == 1 && sums[0] == 68); /* 5 to 12 */
    }
    assert_true(outcome.interrupted && outcome.gap_first == 16 && outcome.gap_count == 3);
}

CLIENT_TEST(opening_does_not_block_and_goes_on_with_the_next_daemon)
{
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGSTOP);
    struct tone tone = tone_open(client, 77, FFTD_NO_WAIT);
    tone_push(&tone, (struct tone_change){ .gain = 2 }, FFTD_NO_WAIT);
    assert_error(fftd_stream_ready(tone.stream, 1), FFTD_TIMEOUT, "not ready");
    outage_kill(daemon);
    assert_ok(tone_take(&tone));
    assert_false(tone.outcome.interrupted);
}

PLAIN_TEST(with_no_daemon_the_failure_to_open_is_the_outcome)
{
    fftd_client *client = support_client_with(100);
    pid_t daemon = outage_pid(client);
    outage_begin();
    outage_kill(daemon);
    struct tone tone = tone_open(client, 0, FFTD_NO_WAIT);
    tone_push(&tone, none, FFTD_NO_WAIT);
    assert_error(tone_take(&tone), FFTD_UNREACHABLE, "no daemon");
    assert_error(fftd_stream_ready(tone.stream, PATIENCE_MS), FFTD_UNREACHABLE, "no daemon");
    outage_end();
    fftd_close(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(the_latest_arrays_and_the_index_survive),
        OUTAGE_CASE(a_lost_piece_leaves_its_tuning_and_a_gap_from_the_first_index),
        OUTAGE_CASE(a_gap_starts_after_the_last_frame_on_the_grid),
        OUTAGE_CASE(opening_does_not_block_and_goes_on_with_the_next_daemon),
        OUTAGE_CASE(with_no_daemon_the_failure_to_open_is_the_outcome),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
