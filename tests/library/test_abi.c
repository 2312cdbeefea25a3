/* Programs built against an older or a newer header go on working. */
#include "tests/library/work.h"

#define AT(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), #field)
#if SIZE_MAX == UINT64_MAX
AT(fftd_spec, transform, 8);
AT(fftd_spec, dtype, 12);
AT(fftd_spec, norm, 16);
AT(fftd_spec, rank, 20);
AT(fftd_spec, shape, 24);
AT(fftd_spec, axis_count, 88);
AT(fftd_spec, axes, 92);
AT(fftd_spec, lengths, 104);
AT(fftd_spec, offset, 128);
AT(fftd_spec, gain, 136);
AT(fftd_spec, frame, 144);
AT(fftd_spec, hop, 152);
AT(fftd_spec, taps, 160);
AT(fftd_spec, pad, 168);
AT(fftd_spec, remove_mean, 184);
AT(fftd_spec, window, 188);
AT(fftd_spec, window_parameter, 192);
AT(fftd_spec, weights, 200);
AT(fftd_spec, ifftshift, 208);
AT(fftd_spec, mode, 212);
AT(fftd_spec, filter, 216);
AT(fftd_spec, filter_dtype, 224);
AT(fftd_spec, filter_rank, 228);
AT(fftd_spec, filter_shape, 232);
AT(fftd_spec, whiten, 264);
AT(fftd_spec, form, 268);
AT(fftd_spec, group, 272);
AT(fftd_spec, reduce, 280);
AT(fftd_spec, one_sided, 284);
AT(fftd_spec, scale, 288);
AT(fftd_spec, first_bin, 296);
AT(fftd_spec, bins, 320);
AT(fftd_spec, fftshift, 344);
AT(fftd_spec, peak, 348);
AT(fftd_spec, type, 352);
AT(fftd_spec, orthogonalize, 356);
AT(fftd_layout, input_bytes, 8);
AT(fftd_layout, output_bytes, 16);
AT(fftd_layout, dtype, 24);
AT(fftd_layout, rank, 28);
AT(fftd_layout, shape, 32);
AT(fftd_options, address, 8);
AT(fftd_options, name, 16);
AT(fftd_options, reconnect_ms, 24);
AT(fftd_options, poll_us, 32);
AT(fftd_options, token_file, 40);
AT(fftd_options, connections, 48);
AT(fftd_options, copy_threads, 56);
AT(fftd_job, input, 8);
AT(fftd_job, output, 16);
AT(fftd_job, rows, 24);
AT(fftd_job, flags, 32);
AT(fftd_job, context, 40);
AT(fftd_job, filter, 48);
AT(fftd_job, priority, 56);
AT(fftd_job, deadline_us, 64);
AT(fftd_job, device_input, 72);
AT(fftd_job, device_output, 80);
AT(fftd_job, device_filter, 88);
AT(fftd_job, tuning, 96);
AT(fftd_operand, real, 8);
AT(fftd_operand, imag, 16);
AT(fftd_operand, dtype, 24);
_Static_assert(sizeof(struct fftd_operand) == 32, "it has no `size`, so it cannot grow");
AT(fftd_step, output, 8);
AT(fftd_step, spec, 16);
AT(fftd_step, input, 24);
AT(fftd_step, filter, 32);
AT(fftd_step, expression, 40);
AT(fftd_step, operands, 48);
AT(fftd_step, operand_count, 56);
AT(fftd_step, reduce, 60);
AT(fftd_step, axes, 64);
AT(fftd_step, axis_count, 96);
AT(fftd_steps, steps, 8);
AT(fftd_steps, count, 16);
AT(fftd_steps, repeats, 24);
AT(fftd_steps, flags, 32);
AT(fftd_steps, context, 40);
AT(fftd_steps, priority, 48);
AT(fftd_piece, input, 8);
AT(fftd_piece, count, 16);
AT(fftd_piece, output, 24);
AT(fftd_piece, lost, 32);
AT(fftd_piece, flags, 40);
AT(fftd_piece, context, 48);
AT(fftd_piece, priority, 56);
AT(fftd_piece, filter, 64);
AT(fftd_piece, tuning, 72);
AT(fftd_stream_options, first, 8);
AT(fftd_stream_options, flags, 16);
AT(fftd_outcome, id, 8);
AT(fftd_outcome, context, 16);
AT(fftd_outcome, queue_ns, 24);
AT(fftd_outcome, plan_ns, 32);
AT(fftd_outcome, upload_ns, 40);
AT(fftd_outcome, compute_ns, 48);
AT(fftd_outcome, download_ns, 56);
AT(fftd_outcome, output_bytes, 64);
AT(fftd_outcome, first, 72);
AT(fftd_outcome, count, 80);
AT(fftd_outcome, frames, 88);
AT(fftd_outcome, interrupted, 96);
AT(fftd_outcome, gap_first, 104);
AT(fftd_outcome, gap_count, 112);
#endif
_Static_assert(FFTD_FFT == 1 && FFTD_IFFT == 2 && FFTD_RFFT == 3 && FFTD_IRFFT == 4, "transforms");
_Static_assert(FFTD_F32 == 1 && FFTD_F64 == 2 && FFTD_CF32 == 3 && FFTD_CF64 == 4, "dtypes");
_Static_assert(FFTD_NORM_BACKWARD == 0 && FFTD_NORM_ORTHO == 1 && FFTD_NORM_FORWARD == 2, "norms");
_Static_assert(FFTD_CONVOLVE == 5 && FFTD_CORRELATE == 6, "filters");
_Static_assert(FFTD_DCT == 7 && FFTD_IDCT == 8 && FFTD_DST == 9 && FFTD_IDST == 10, "real to real");
_Static_assert(FFTD_ORTHOGONALIZE_AUTO == 0 && FFTD_ORTHOGONALIZE_YES == 1 &&
                   FFTD_ORTHOGONALIZE_NO == 2,
               "orthogonalize");
_Static_assert(FFTD_I8 == 5 && FFTD_U8 == 6 && FFTD_I16 == 7 && FFTD_U16 == 8 && FFTD_F16 == 9 &&
                   FFTD_CI8 == 10 && FFTD_CU8 == 11 && FFTD_CI16 == 12 && FFTD_CU16 == 13 &&
                   FFTD_CF16 == 14,
               "narrow dtypes");
_Static_assert(FFTD_NORM_DENSITY == 3 && FFTD_NORM_SPECTRUM == 4, "norms of a window");
_Static_assert(FFTD_WINDOW_BOXCAR == 0 && FFTD_WINDOW_OWN == 1 && FFTD_WINDOW_HANN == 2 &&
                   FFTD_WINDOW_HAMMING == 3 && FFTD_WINDOW_BLACKMAN == 4 &&
                   FFTD_WINDOW_BLACKMANHARRIS == 5 && FFTD_WINDOW_NUTTALL == 6 &&
                   FFTD_WINDOW_FLATTOP == 7 && FFTD_WINDOW_BARTLETT == 8 &&
                   FFTD_WINDOW_TUKEY == 9 && FFTD_WINDOW_KAISER == 10,
               "windows");
_Static_assert(FFTD_MODE_FULL == 0 && FFTD_MODE_SAME == 1 && FFTD_MODE_VALID == 2 &&
                   FFTD_MODE_CIRCULAR == 3,
               "modes");
_Static_assert(FFTD_FORM_PLAIN == 0 && FFTD_FORM_MAGNITUDE == 1 && FFTD_FORM_POWER == 2 &&
                   FFTD_FORM_DB == 3,
               "forms");
_Static_assert(FFTD_REDUCE_NONE == 0 && FFTD_REDUCE_SUM == 1 && FFTD_REDUCE_MEAN == 2 &&
                   FFTD_REDUCE_MAX == 3 && FFTD_REDUCE_MIN == 4 && FFTD_REDUCE_MEAN_MAX == 5,
               "reductions");
_Static_assert(FFTD_TIMED == 1 && FFTD_NO_WAIT == 2 && FFTD_FLUSH == 4 && FFTD_MORE == 8 &&
                   FFTD_NO_OUTCOME == 16,
               "flags");
_Static_assert(FFTD_PRIORITY_HIGH == 1 && FFTD_PRIORITY_LOW == 2, "priorities");
_Static_assert(FFTD_FOREVER + 1 == 0 && FFTD_NO_RECONNECT + 2 == 0, "times");

PLAIN_TEST(error_codes_keep_their_numbers)
{
    static const char *const names[] = {
        "ok",           "invalid", "too_large",   "limit",    "busy",     "no_memory",
        "cancelled",    "failed",  "device_lost", "stopping", "protocol", "unreachable",
        "disconnected", "timeout", "forked",      "expired",  "denied",   "array_lost",
    };
    for (size_t code = 0; code < sizeof names / sizeof *names; code++)
        assert_string_equal(fftd_error_name((int)code), names[code]);
    assert_string_equal(fftd_error_name(-1), "unknown");
    assert_string_equal(fftd_error_name(1000), "unknown");
}

PLAIN_TEST(the_layout_of_a_spec)
{
    struct fftd_spec spec = support_spec("rfft f32 8x3x100 axes=-1,0 lengths=128,10");
    struct fftd_layout layout = { .size = sizeof layout };
    assert_ok(fftd_spec_layout(&spec, &layout));
    assert_int_equal(layout.input_bytes, 8 * 3 * 100 * 4);
    assert_int_equal(layout.output_bytes, 6 * 3 * 128 * 8);
    assert_int_equal(layout.dtype, FFTD_CF32);
    assert_int_equal(layout.rank, 3);
    static const uint64_t shape[FFTD_MAX_RANK] = { 6, 3, 128 };
    assert_memory_equal(layout.shape, shape, sizeof shape);
}

PLAIN_TEST(each_key_reaches_its_field)
{
    struct fftd_spec s = support_spec(
        "fft cu8 999 offset=2 gain=3 frame=16 hop=5 taps=4 pad=6,7 remove_mean window=kaiser "
        "window_parameter=8 form=db reduce=max group=9 scale=10 first_bin=11 bins=2 fftshift");
    assert_true(s.offset == 2 && s.gain == 3 && s.frame == 16 && s.hop == 5 && s.taps == 4);
    assert_true(s.pad[0] == 6 && s.pad[1] == 7 && s.remove_mean && s.fftshift && !s.ifftshift);
    assert_true(s.window == FFTD_WINDOW_KAISER && s.window_parameter == 8 && s.scale == 10);
    assert_true(s.form == FFTD_FORM_DB && s.reduce == FFTD_REDUCE_MAX && s.group == 9);
    assert_true(s.first_bin[0] == 11 && s.bins[0] == 2 && !s.peak && !s.whiten);
    s = support_spec(
        "correlate f32 8 filter_shape=2x3 filter_dtype=i8 mode=circular whiten ifftshift peak");
    assert_true(s.filter_rank == 2 && s.filter_shape[1] == 3 && s.filter_dtype == FFTD_I8);
    assert_true(s.mode == FFTD_MODE_CIRCULAR && s.whiten && s.ifftshift && s.peak);
    assert_true(support_spec("rfft f32 8 form=power one_sided").one_sided);
}

PLAIN_TEST(the_spec_of_a_stream_has_no_length)
{
    struct fftd_spec spec = support_spec("rfft i16 2x0 frame=64 form=power");
    struct fftd_layout layout = { .size = sizeof layout };
    assert_int_equal(spec.shape[1], 0);
    assert_ok(fftd_spec_layout(&spec, &layout));
    static const uint64_t shape[FFTD_MAX_RANK] = { 2, 0, 33 };
    assert_memory_equal(layout.shape, shape, sizeof shape);
    assert_error(fftd_spec_parse("rfft i16 2x63 frame=64", &spec), FFTD_INVALID, "only 63");
    assert_error(fftd_spec_parse("rfft i16 2x0", &spec), FFTD_INVALID, "size 0");
}

PLAIN_TEST(a_size_that_was_not_set_is_refused)
{
    struct fftd_spec spec = { 0 };
    assert_error(fftd_spec_parse(SMALL_SPEC, &spec), FFTD_INVALID, "spec.size");
    spec.size = SIZE_MAX / 2 + 1;
    assert_error(fftd_spec_parse(SMALL_SPEC, &spec), FFTD_INVALID, "spec.size");
}

CLIENT_TEST(older_structs_are_not_read_or_written_past_their_size)
{
    struct fftd_spec spec = { .size = offsetof(struct fftd_spec, axis_count), .axis_count = 77 };
    assert_error(fftd_spec_parse(SMALL_SPEC " axes=0", &spec), FFTD_INVALID, "cannot hold");
    assert_ok(fftd_spec_parse(SMALL_SPEC, &spec));
    assert_int_equal(spec.axis_count, 77);
    fftd_plan *plan;
    assert_ok(fftd_plan_create(client, &spec, &plan));

    struct work *work = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    work->job.size = offsetof(struct fftd_job, rows);
    work->job.rows = 1;
    work_submit(work, plan, UINT64_MAX);
    struct fftd_outcome outcome = { offsetof(struct fftd_outcome, queue_ns), .queue_ns = 77 };
    assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
    assert_int_equal(outcome.id, work->id);
    assert_null(outcome.context);
    assert_int_equal(outcome.queue_ns, 77);
    work_check(work);
}

CLIENT_TEST(newer_structs_work_until_a_new_field_is_set)
{
    struct work *work = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    struct {
        struct fftd_spec known;
        uint64_t added;
    } spec = { work->spec, 1 };
    spec.known.size = sizeof spec;
    fftd_plan *plan;
    assert_error(fftd_plan_create(client, &spec.known, &plan), FFTD_INVALID, "does not have");
    spec.added = 0;
    assert_ok(fftd_plan_create(client, &spec.known, &plan));

    work_submit(work, plan, 0);
    struct {
        struct fftd_outcome known;
        uint64_t added;
    } outcome = { { .size = sizeof outcome }, 77 };
    assert_ok(fftd_wait(client, work->id, PATIENCE_MS, &outcome.known));
    assert_int_equal(outcome.known.size, sizeof outcome);
    assert_int_equal(outcome.added, 0);
    work_check(work);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(error_codes_keep_their_numbers),
        cmocka_unit_test(the_layout_of_a_spec),
        cmocka_unit_test(each_key_reaches_its_field),
        cmocka_unit_test(the_spec_of_a_stream_has_no_length),
        cmocka_unit_test(a_size_that_was_not_set_is_refused),
        CLIENT_CASE(older_structs_are_not_read_or_written_past_their_size),
        CLIENT_CASE(newer_structs_work_until_a_new_field_is_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
