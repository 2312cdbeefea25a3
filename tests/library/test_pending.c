/* Streams and arrays that are used before the daemon has made them. */
#include <math.h>

#include "tests/library/support.h"

static const struct fftd_stream_options no_wait = { .size = sizeof no_wait, .flags = FFTD_NO_WAIT };

/* Its one tap multiplies by `gain`. */
static fftd_array *begin_gain(fftd_client *client, float gain)
{
    fftd_array *array;
    assert_ok(fftd_array_create_with(client, FFTD_F32, 1, (uint64_t[]){ 1 }, &gain, FFTD_NO_WAIT,
                                     &array));
    return array;
}

CLIENT_TEST(pieces_keep_their_order_while_their_filters_are_on_the_way)
{
    enum { PIECES = 60 };
    static const float one = 1;
    float outputs[PIECES][2048];
    uint64_t ids[PIECES];
    fftd_stream *stream;
    struct fftd_spec spec = support_spec("convolve f32 0 filter_shape=1");
    spec.filter = begin_gain(client, -1);
    assert_ok(fftd_stream_open_with(client, &spec, &no_wait, &stream));
    fftd_array_destroy((fftd_array *)spec.filter);
    for (int i = 0; i < PIECES; i++) {
        fftd_array *filter = i % 3 == 2 ? begin_gain(client, (float)i) : NULL;
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = &one,
                                    .count = 1,
                                    .output = outputs[i],
                                    .flags = FFTD_FLUSH | (i == PIECES / 2 ? 0 : FFTD_NO_WAIT),
                                    .filter = filter };
        assert_ok(fftd_stream_push(stream, &piece, &ids[i]));
        fftd_array_destroy(filter);
    }
    for (int i = 0; i < PIECES; i++) {
        struct fftd_outcome outcome = { .size = sizeof outcome };
        int replaced_at = i - (i + 1) % 3;
        assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
        assert_int_equal(outcome.id, ids[i]);
        assert_true(fabsf(outputs[i][0] - (float)replaced_at) < 1e-3F);
    }
    assert_ok(fftd_stream_ready(stream, 0));
    fftd_stream_close(stream);
    support_await_usage(client, "plans", 0);
    support_await_usage(client, "buffers", 0);
}

CLIENT_TEST(jobs_and_steps_wait_for_their_filter)
{
    float samples[2] = { 1, 2 }, result[2];
    const uint64_t shape[] = { 2 };
    struct fftd_spec spec = support_spec("convolve f32 2 filter_shape=1");
    fftd_device_array *from, *to;
    assert_ok(fftd_device_create(client, FFTD_F32, 1, shape, &from));
    assert_ok(fftd_device_create(client, FFTD_F32, 1, shape, &to));
    assert_ok(fftd_device_write(from, samples));

    spec.filter = begin_gain(client, 3);
    assert_ok(fftd_run(client, &spec, samples, result));
    assert_true(fabsf(result[1] - 6) < 1e-3F);

    spec.filter = begin_gain(client, 5);
    const struct fftd_step step = {
        .size = sizeof step, .output = to, .spec = &spec, .input = from
    };
    const struct fftd_steps steps = {
        .size = sizeof steps, .steps = &step, .count = 1, .flags = FFTD_NO_WAIT | FFTD_NO_OUTCOME
    };
    assert_ok(fftd_submit_steps(client, &steps, NULL));
    assert_ok(fftd_device_read(to, result));
    assert_true(fabsf(result[1] - 10) < 1e-3F);
}

CLIENT_TEST(a_refusal_to_open_is_the_outcome_of_each_piece)
{
    struct fftd_spec spec = support_spec("convolve f32 0 filter_shape=1"); /* with no filter */
    float output[2048];
    struct fftd_piece piece = { .size = sizeof piece, .output = output, .flags = FFTD_NO_WAIT };
    fftd_stream *stream;
    assert_ok(fftd_stream_open_with(client, &spec, &no_wait, &stream));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++)
            assert_ok(fftd_stream_push(stream, &piece, NULL));
        for (int i = 0; i < 3; i++)
            assert_error(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL), FFTD_INVALID,
                         "the stream could not be made: filter: the spec needs one");
    }
    assert_error(fftd_stream_ready(stream, 0), FFTD_INVALID, "the spec needs one");
    assert_no_outcome_left(client);
}

CLIENT_TEST(what_is_closed_before_it_is_ready_is_freed)
{
    fftd_stream *stream;
    struct fftd_spec spec = support_spec("convolve f32 0 filter_shape=1");
    fftd_array *filter = begin_gain(client, 1), *last;
    spec.filter = filter;
    assert_ok(fftd_stream_open_with(client, &spec, &no_wait, &stream));
    fftd_stream_close(stream);
    fftd_array_destroy(filter);
    assert_ok(fftd_array_ready(last = begin_gain(client, 1), PATIENCE_MS));
    support_await_usage(client, "plans", 0);
    fftd_array_destroy(last);
    support_await_usage(client, "buffers", 0);
    begin_gain(client, 1); /* left to fftd_close() */
}

CLIENT_TEST(bad_options_are_refused_at_once)
{
    struct fftd_spec spec = support_spec("fft f32 0 frame=4");
    struct fftd_stream_options options = { .size = sizeof options, .flags = FFTD_TIMED };
    fftd_stream *stream;
    fftd_array *array;
    assert_error(fftd_stream_open_with(client, &spec, &options, &stream), FFTD_INVALID, "flags");
    options = (struct fftd_stream_options){ .size = sizeof options, .first = UINT64_MAX };
    assert_error(fftd_stream_open_with(client, &spec, &options, &stream), FFTD_INVALID, "first");
    assert_error(fftd_stream_open_with(client, &spec, NULL, &stream), FFTD_INVALID, "options");
    assert_error(
        fftd_array_create_with(client, FFTD_U8, 1, (uint64_t[]){ 1 }, "", FFTD_MORE, &array),
        FFTD_INVALID, "flags");
    assert_error(fftd_stream_ready(NULL, 0), FFTD_INVALID, "stream");
    assert_error(fftd_array_ready(NULL, 0), FFTD_INVALID, "array");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(pieces_keep_their_order_while_their_filters_are_on_the_way),
        CLIENT_CASE(jobs_and_steps_wait_for_their_filter),
        CLIENT_CASE(a_refusal_to_open_is_the_outcome_of_each_piece),
        CLIENT_CASE(what_is_closed_before_it_is_ready_is_freed),
        CLIENT_CASE(bad_options_are_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
