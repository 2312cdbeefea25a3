/* Tunings, and replacing them and filters in jobs and streams. */
#include "tests/library/tone.h"

CLIENT_TEST(a_job_takes_the_plans_tuning_or_its_own)
{
    enum { JOBS = 200 }; /* enough for the ring, and for a lease */
    struct fftd_spec spec = support_spec("fft f32 8");
    struct fftd_layout layout = { .size = sizeof layout };
    fftd_array *tunings[] = { tone_tuning(client, 0.125), tone_tuning(client, 0.375) };
    fftd_plan *plan;
    const float ones[8] = { 1, 1, 1, 1, 1, 1, 1, 1 };
    spec.tuning = tunings[0];
    assert_ok(fftd_spec_layout(&spec, &layout));
    assert_int_equal(layout.rank, 2);
    assert_ok(fftd_plan_create(client, &spec, &plan));
    fftd_array_destroy(tunings[0]);
    for (int i = 0; i < JOBS; i++) {
        float complex bins[8] = { 0 };
        bool is_replaced = i >= JOBS / 2 && i < JOBS - 1;
        const struct fftd_job job = { .size = sizeof job,
                                      .input = ones,
                                      .output = bins,
                                      .tuning = is_replaced ? tunings[1] : NULL };
        assert_ok(fftd_submit(plan, &job, NULL));
        assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL));
        assert_true(cabsf(bins[is_replaced ? 5 : 7] - 8) < 1e-4F);
    }
}

CLIENT_TEST(a_step_takes_a_tuning)
{
    struct fftd_spec spec = support_spec("fft f32 4");
    fftd_device_array *ones, *spectrum;
    float complex bins[4];
    spec.tuning = tone_tuning(client, 0.25);
    assert_ok(fftd_device_create(client, FFTD_F32, 1, (uint64_t[]){ 4 }, &ones));
    assert_ok(fftd_device_create(client, FFTD_CF32, 2, (uint64_t[]){ 1, 4 }, &spectrum));
    assert_ok(fftd_device_write(ones, (float[]){ 1, 1, 1, 1 }));
    const struct fftd_step step = {
        .size = sizeof step, .output = spectrum, .spec = &spec, .input = ones
    };
    const struct fftd_steps steps = { .size = sizeof steps, .steps = &step, .count = 1 };
    assert_ok(fftd_submit_steps(client, &steps, NULL));
    assert_ok(fftd_device_read(spectrum, bins));
    assert_true(cabsf(bins[3] - 4) < 1e-4F);
}

CLIENT_TEST(a_replacement_lasts_and_the_phase_counts_from_the_first_index)
{
    struct tone tone = tone_open(client, (1ULL << 40) + 3, 0);
    for (int i = 0; i < 24; i++) {
        struct tone_change change = { .gain = i % 4 == 1 ? (float)i : 0,
                                      .frequency = i % 6 == 3 ? i / 64.0 : 0 };
        tone_push(&tone, change, i % 5 ? 0 : FFTD_TIMED); /* which keeps it off the ring */
        assert_ok(tone_take(&tone));
        assert_false(tone.outcome.interrupted);
    }
    support_await_usage(client, "buffers", 2);
    fftd_stream_close(tone.stream);
    support_await_usage(client, "buffers", 0);
    support_await_usage(client, "device_bytes", 0);
}

CLIENT_TEST(a_wrong_replacement_leaves_the_stream_as_it_was)
{
    struct tone tone = tone_open(client, 0, 0);
    fftd_client *other = support_client();
    fftd_array *two;
    assert_ok(fftd_array_create(client, FFTD_F64, 1, (uint64_t[]){ 2 }, (double[2]){ 0 }, &two));
    const struct {
        const fftd_array *filter, *tuning;
        const char *words;
    } cases[] = {
        { .tuning = two, .words = "tuning: is f64 2, and the stream needs f64 1" },
        { .filter = tone_tuning(client, 1),
          .words = "filter: is f64 1, and the stream needs f32 1" },
        { .tuning = tone_tuning(other, 1), .words = "tuning: belongs to another client" },
    };
    struct fftd_piece piece = { .size = sizeof piece, .output = tone.output };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        piece.filter = cases[i].filter;
        piece.tuning = cases[i].tuning;
        assert_error(fftd_stream_push(tone.stream, &piece, NULL), FFTD_INVALID, cases[i].words);
    }
    fftd_close(other);
    tone_push(&tone, (struct tone_change){ 0 }, 0);
    assert_ok(tone_take(&tone));

    struct fftd_spec untuned = support_spec("fft f32 0 frame=4");
    fftd_stream *stream;
    assert_ok(fftd_stream_open(client, &untuned, &stream));
    piece.tuning = two;
    assert_error(fftd_stream_push(stream, &piece, NULL), FFTD_INVALID, "the stream takes none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(a_job_takes_the_plans_tuning_or_its_own),
        CLIENT_CASE(a_step_takes_a_tuning),
        CLIENT_CASE(a_replacement_lasts_and_the_phase_counts_from_the_first_index),
        CLIENT_CASE(a_wrong_replacement_leaves_the_stream_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
