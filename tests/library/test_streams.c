/* Streams on a daemon that stays up. */
#include <malloc.h>

#include "tests/library/feed.h"

static fftd_stream *open_stream(fftd_client *client, const char *text)
{
    struct fftd_spec spec = support_spec(text);
    fftd_stream *stream;
    assert_ok(fftd_stream_open(client, &spec, &stream));
    return stream;
}

static struct fftd_outcome push_and_wait(fftd_client *client, fftd_stream *stream,
                                         struct fftd_piece piece)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    uint64_t id;
    piece.size = sizeof piece;
    assert_ok(fftd_stream_push(stream, &piece, &id));
    assert_ok(fftd_wait(client, id, PATIENCE_MS, &outcome));
    return outcome;
}

CLIENT_TEST(pieces_of_any_size_give_their_results_in_order)
{
    for (enum feed_kind kind = FEED_SUMS; kind <= FEED_FILTER; kind++) {
        struct feed *feed = feed_open(client, kind);
        for (uint64_t i = 0; i < 100; i++)
            feed_push(feed, i % 3 ? i % 11 : i * 997 % FEED_MOST, i % 5 ? FFTD_NO_WAIT : 0);
        feed_take_all(feed);
        assert_int_equal(feed->interruptions, 0);
        feed_close(feed);
    }
    assert_no_outcome_left(client);
    support_await_usage(client, "plans", 0);
    support_await_usage(client, "buffers", 0);
}

CLIENT_TEST(lost_samples_move_the_index_past_32_bits)
{
    fftd_stream *stream = open_stream(client, "fft f32 0 frame=4 form=magnitude bins=1");
    float samples[6] = { 1, 2, 3, 4, 5, 6 }, sums[2];
    struct fftd_piece piece = { .input = samples, .count = 6, .output = sums, .lost = 1ULL << 40 };
    assert_int_equal(push_and_wait(client, stream, piece).count, 1);
    piece.flags = FFTD_TIMED;
    struct fftd_outcome outcome = push_and_wait(client, stream, piece);
    assert_int_equal(outcome.first, (1ULL << 40) + 6);
    assert_true(outcome.count == 1 && sums[0] == 10 && !outcome.interrupted);
    assert_true(outcome.compute_ns > 0);
}

CLIENT_TEST(a_refused_push_changes_nothing)
{
    fftd_stream *stream = open_stream(client, "fft f32 0 frame=4 form=magnitude bins=1");
    float samples[4] = { 1, 2, 3, 4 }, sum;
    void *shared;
    assert_ok(fftd_alloc(client, 64, &shared));
    const struct {
        struct fftd_piece piece;
        const char *words;
    } cases[] = {
        { { .count = 4, .output = &sum }, "input: must not be NULL" },
        { { .input = samples, .count = 4 }, "output: must not be NULL" },
        { { .input = samples, .count = 4, .output = samples + 3 }, "overlap" },
        { { .input = (char *)shared + 1, .count = 4, .output = &sum }, "input: offset 1" },
        { { .input = samples, .count = 4, .output = (char *)shared + 2 }, "output: offset 2" },
        { { .input = samples, .count = 4, .output = (char *)shared + 62 }, "past the end" },
        { { .input = samples, .count = 4, .output = &sum, .lost = UINT64_MAX }, "2^62" },
        { { .input = samples, .count = 4, .output = &sum, .flags = 8 }, "flags" },
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct fftd_piece piece = cases[i].piece;
        piece.size = sizeof piece;
        assert_error(fftd_stream_push(stream, &piece, NULL), FFTD_INVALID, cases[i].words);
    }
    struct fftd_piece piece = { sizeof piece, samples, UINT64_MAX, .output = &sum };
    assert_error(fftd_stream_push(stream, &piece, NULL), FFTD_TOO_LARGE, "count");
    assert_no_outcome_left(client);
    piece.count = 4;
    struct fftd_outcome outcome = push_and_wait(client, stream, piece);
    assert_true(outcome.first == 0 && outcome.count == 1 && sum == 10);

    struct fftd_spec whole = support_spec("fft f32 8");
    assert_error(fftd_stream_open(client, &whole, &stream), FFTD_INVALID, "a stream needs");
    assert_null(stream);
}

CLIENT_TEST(a_piece_outlives_its_stream_and_cannot_be_cancelled)
{
    fftd_stream *stream = open_stream(client, "fft f32 0 frame=2 form=magnitude bins=1");
    float samples[2] = { 1, 2 }, sum = 0;
    struct fftd_piece piece = { sizeof piece, samples, 2, &sum, .flags = FFTD_NO_WAIT };
    uint64_t id;
    assert_ok(fftd_stream_push(stream, &piece, &id));
    assert_error(fftd_cancel(client, id), FFTD_INVALID, "cannot be cancelled");
    fftd_stream_close(stream);
    assert_ok(fftd_wait(client, id, PATIENCE_MS, NULL));
    assert_true(sum == 3);
    support_await_usage(client, "plans", 0);
}

CLIENT_TEST(memory_does_not_grow_with_the_stream)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* mallinfo2() does not see their allocations */
#endif
    struct feed *feed = feed_open(client, FEED_SUMS);
    size_t used[2];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < (round ? 1000 : 100); i++)
            feed_push(feed, 20, 0);
        feed_take_all(feed);
        used[round] = mallinfo2().uordblks;
    }
    assert_in_range(used[1], 0, used[0] + 16000);
    feed_close(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(pieces_of_any_size_give_their_results_in_order),
        CLIENT_CASE(lost_samples_move_the_index_past_32_bits),
        CLIENT_CASE(a_refused_push_changes_nothing),
        CLIENT_CASE(a_piece_outlives_its_stream_and_cannot_be_cancelled),
        CLIENT_CASE(memory_does_not_grow_with_the_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
