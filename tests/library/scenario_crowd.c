/* Streams on a daemon with room for 3 jobs and 1 MiB of inline samples. */
#include <signal.h>
#include <sys/mman.h>

#include "tests/library/feed.h"
#include "tests/library/no_staging.h"

static void compete(void *unused, int index)
{
    (void)unused;
    fftd_client *client = support_client();
    struct feed *feed = feed_open(client, index % 2 ? FEED_FILTER : FEED_SUMS);
    for (uint64_t i = 0; i < 150; i++)
        feed_push(feed, i * 997 % FEED_MOST, index < 2 ? FFTD_NO_WAIT : 0);
    feed_take_all(feed);
    assert_int_equal(feed->interruptions, 0);
    feed_close(feed);
    fftd_close(client);
}

CLIENT_TEST(busy_keeps_the_pieces_in_order_and_stays_unseen)
{
    support_run_threads(4, compete, NULL);
    assert_true(support_status_number(client, "\"errors\":{", "busy") > 0);
}

CLIENT_TEST(no_wait_returns_while_the_daemon_is_stalled)
{
    struct feed *feed = feed_open(client, FEED_FILTER);
    support_signal_daemon(SIGSTOP);
    for (int i = 0; i < FEED_DEPTH; i++)
        feed_push(feed, FEED_MOST, FFTD_NO_WAIT);
    assert_error(fftd_wait(client, FFTD_ANY_JOB, 0, NULL), FFTD_TIMEOUT, "");
    support_signal_daemon(SIGCONT);
    feed_close(feed);
}

CLIENT_TEST(a_piece_that_fails_takes_the_later_ones_with_it)
{
    enum { BYTES = 2 << 20 };
    struct fftd_spec spec = support_spec("fft u8 0 frame=64 reduce=sum bins=1");
    fftd_stream *stream;
    assert_ok(fftd_stream_open(client, &spec, &stream));
    void *unreadable = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    float sum[2];
    struct fftd_piece piece = { sizeof piece, unreadable, BYTES, .output = sum };
    assert_error(fftd_stream_push(stream, &piece, NULL), FFTD_TOO_LARGE, "max_inline_bytes");

    piece.count = 64;
    assert_ok(fftd_stream_push(stream, &piece, NULL));
    piece.count = 0;
    assert_ok(fftd_stream_push(stream, &piece, NULL));
    assert_error(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL), FFTD_INVALID, "cannot send");
    assert_error(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL), FFTD_INVALID, "earlier piece");
    munmap(unreadable, BYTES);
    fftd_stream_close(stream);
    support_await_usage(client, "plans", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(busy_keeps_the_pieces_in_order_and_stays_unseen),
        INLINE_CASE(busy_keeps_the_pieces_in_order_and_stays_unseen),
        CLIENT_CASE(no_wait_returns_while_the_daemon_is_stalled),
        INLINE_CASE(a_piece_that_fails_takes_the_later_ones_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
