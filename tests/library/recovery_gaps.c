/* Streams across restarts. A feed checks that results and gaps together cover each sample once. */
#include <signal.h>

#include "tests/library/feed.h"
#include "tests/library/outage.h"

CLIENT_TEST(an_idle_stream_gets_its_partial_row_from_a_stopping_daemon)
{
    struct feed *feed = feed_open(client, FEED_SUMS);
    feed_push(feed, FEED_FRAME * (FEED_GROUP + 2) + 3, 0);
    assert_ok(feed_take(feed));
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGTERM);
    outage_await_exit(daemon);

    feed_push(feed, 100, 0);
    assert_ok(feed_take(feed));
    assert_true(feed->interruptions == 1 && feed->rests == 1);
    assert_int_equal(feed->missed, 3);
    feed_close(feed);
}

CLIENT_TEST(a_busy_filter_gets_its_tail_and_its_taps_back)
{
    struct feed *feed = feed_open(client, FEED_FILTER);
    pid_t daemon = outage_pid(client);
    for (int i = 0; !feed->interruptions; i++) {
        feed_push(feed, 1500, 0);
        if (i == FEED_DEPTH) /* the first piece has had its outcome */
            support_signal(daemon, SIGTERM);
    }
    feed_take_all(feed);
    assert_int_equal(feed->rests, 1);
    assert_int_equal(feed->missed, 1500 * feed->failures);
    feed_close(feed);
}

CLIENT_TEST(pieces_in_flight_fail_and_unsent_ones_go_on)
{
    for (enum feed_kind kind = FEED_SUMS; kind <= FEED_FILTER; kind++) {
        struct feed *feed = feed_open(client, kind);
        feed_push(feed, 2021, 0);
        assert_ok(feed_take(feed));
        pid_t daemon = outage_pid(client);
        support_signal(daemon, SIGSTOP);
        for (int i = 0; i < 3; i++)
            feed_push(feed, 10, 0);
        outage_kill(daemon);
        for (int i = 0; i < 3; i++)
            feed_push(feed, 1001, FFTD_NO_WAIT);

        uint64_t covered = feed->covered;
        for (int i = 0; i < 3; i++)
            assert_error(feed_take(feed), FFTD_DISCONNECTED, "lost with the daemon");
        feed_take_all(feed);
        assert_true(feed->failures == 3 && feed->interruptions == 4 && feed->rests == 0);
        assert_int_equal(feed->missed, 2021 + 30 - covered);
        feed_close(feed);
    }
}

PLAIN_TEST(a_stream_outlasts_an_outage_that_its_pieces_do_not)
{
    fftd_client *client = support_client_with(200);
    struct feed *feed = feed_open(client, FEED_SUMS);
    pid_t daemon = outage_pid(client);
    outage_begin();
    outage_kill(daemon);
    feed_push(feed, 50, FFTD_NO_WAIT);
    assert_error(feed_take(feed), FFTD_UNREACHABLE, "no daemon");
    outage_end();
    feed_push(feed, 100, 0);
    assert_ok(feed_take(feed));
    assert_int_equal(feed->missed, 50);
    feed_close(feed);
    fftd_close(client);
}

CLIENT_TEST(a_window_of_several_frames_is_restored)
{
    enum { LENGTH = 1 << 19 };
    static float weights[LENGTH], samples[LENGTH];
    weights[LENGTH - 1] = 3;
    samples[LENGTH - 1] = 5;
    fftd_array *window;
    assert_ok(fftd_array_create(client, FFTD_F32, 1, (uint64_t[]){ LENGTH }, weights, &window));
    weights[LENGTH - 1] = 0;
    outage_kill(outage_pid(client));

    struct fftd_spec spec = support_spec("rfft f32 524288 form=magnitude bins=1");
    spec.weights = window;
    float sum;
    assert_ok(fftd_run(client, &spec, samples, &sum));
    assert_true(sum == 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(an_idle_stream_gets_its_partial_row_from_a_stopping_daemon),
        OUTAGE_CASE(a_busy_filter_gets_its_tail_and_its_taps_back),
        OUTAGE_CASE(pieces_in_flight_fail_and_unsent_ones_go_on),
        OUTAGE_CASE(a_stream_outlasts_an_outage_that_its_pieces_do_not),
        OUTAGE_CASE(a_window_of_several_frames_is_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
