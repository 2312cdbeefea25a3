/* Filters and windows of the caller's own. */
#include <math.h>

#include "tests/library/support.h"

static const float signal[3] = { 1, 2, 3 };

static fftd_array *create(fftd_client *client, uint64_t count, const float *samples)
{
    fftd_array *array;
    assert_ok(fftd_array_create(client, FFTD_F32, 1, &count, samples, &array));
    return array;
}

static struct fftd_spec convolution(const fftd_array *filter)
{
    return (struct fftd_spec){ sizeof(struct fftd_spec), FFTD_CONVOLVE,   FFTD_F32, .rank = 1,
                               .shape = { 3 },           .filter = filter };
}

static void check_convolution(fftd_client *client, fftd_plan *plan, fftd_array *replacement,
                              const float *wanted)
{
    float result[4] = { NAN };
    struct fftd_job job = { sizeof job, signal, result, .filter = replacement };
    struct fftd_outcome outcome = { .size = sizeof outcome };
    assert_ok(fftd_submit(plan, &job, NULL));
    fftd_array_destroy(replacement);
    assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
    assert_int_equal(outcome.output_bytes, sizeof result);
    for (int i = 0; i < 4; i++)
        assert_true(fabsf(result[i] - wanted[i]) < 1e-4F);
}

CLIENT_TEST(a_plan_keeps_its_filter_and_a_job_may_replace_it)
{
    fftd_array *filter = create(client, 2, (float[]){ 1, 10 });
    struct fftd_spec spec = convolution(filter);
    fftd_plan *plan;
    assert_ok(fftd_plan_create(client, &spec, &plan));
    fftd_array_destroy(filter);
    check_convolution(client, plan, create(client, 2, (float[]){ 1, -1 }),
                      (float[]){ 1, 1, 1, -3 });
    check_convolution(client, plan, NULL, (float[]){ 1, 12, 23, 30 });
    support_await_usage(client, "buffers", 1);
    fftd_plan_destroy(plan);
    support_await_usage(client, "buffers", 0);
}

CLIENT_TEST(weights_are_the_window)
{
    struct fftd_spec spec = support_spec("rfft f32 3 form=magnitude bins=1");
    spec.weights = create(client, 3, (float[]){ 100, 10, 1 });
    float sum;
    assert_ok(fftd_run(client, &spec, signal, &sum));
    assert_true(fabsf(sum - 123) < 1e-3F);
    spec.window = FFTD_WINDOW_HANN;
    assert_error(fftd_run(client, &spec, signal, &sum), FFTD_INVALID, "weights");
}

CLIENT_TEST(a_wrong_array_is_named)
{
    fftd_array *array;
    const uint64_t shape[] = { 3, 0 };
    assert_error(fftd_array_create(client, 99, 1, shape, signal, &array), FFTD_INVALID, "dtype");
    assert_error(fftd_array_create(client, FFTD_F32, 5, shape, signal, &array), FFTD_INVALID,
                 "rank");
    assert_error(fftd_array_create(client, FFTD_F32, 2, shape, signal, &array), FFTD_INVALID,
                 "empty");
    assert_error(fftd_array_create(client, FFTD_F32, 1, shape, NULL, &array), FFTD_INVALID,
                 "samples");
    assert_error(fftd_array_create(NULL, FFTD_F32, 1, shape, signal, &array), FFTD_INVALID,
                 "client");
    assert_null(array);

    float result[8];
    fftd_client *other = support_client();
    struct fftd_spec spec = convolution(create(other, 3, signal));
    assert_error(fftd_run(client, &spec, signal, result), FFTD_INVALID, "another client");
    spec.filter_shape[0] = spec.filter_rank = 1;
    assert_error(fftd_run(other, &spec, signal, result), FFTD_INVALID, "filter_shape");
    spec.transform = FFTD_FFT;
    assert_error(fftd_run(other, &spec, signal, result), FFTD_INVALID, "filter: only");
    fftd_close(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(a_plan_keeps_its_filter_and_a_job_may_replace_it),
        CLIENT_CASE(weights_are_the_window),
        CLIENT_CASE(a_wrong_array_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
