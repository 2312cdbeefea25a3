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
AT(fftd_layout, input_bytes, 8);
AT(fftd_layout, output_bytes, 16);
AT(fftd_layout, dtype, 24);
AT(fftd_layout, rank, 28);
AT(fftd_layout, shape, 32);
AT(fftd_options, address, 8);
AT(fftd_options, name, 16);
AT(fftd_options, reconnect_ms, 24);
AT(fftd_job, input, 8);
AT(fftd_job, output, 16);
AT(fftd_job, rows, 24);
AT(fftd_job, flags, 32);
AT(fftd_job, context, 40);
AT(fftd_outcome, id, 8);
AT(fftd_outcome, context, 16);
AT(fftd_outcome, queue_ns, 24);
AT(fftd_outcome, plan_ns, 32);
AT(fftd_outcome, upload_ns, 40);
AT(fftd_outcome, compute_ns, 48);
AT(fftd_outcome, download_ns, 56);
#endif
_Static_assert(FFTD_FFT == 1 && FFTD_IFFT == 2 && FFTD_RFFT == 3 && FFTD_IRFFT == 4, "transforms");
_Static_assert(FFTD_F32 == 1 && FFTD_F64 == 2 && FFTD_CF32 == 3 && FFTD_CF64 == 4, "dtypes");
_Static_assert(FFTD_NORM_BACKWARD == 0 && FFTD_NORM_ORTHO == 1 && FFTD_NORM_FORWARD == 2, "norms");
_Static_assert(FFTD_TIMED == 1 && FFTD_NO_WAIT == 2, "flags");
_Static_assert(FFTD_FOREVER + 1 == 0 && FFTD_NO_RECONNECT + 2 == 0, "times");

PLAIN_TEST(error_codes_keep_their_numbers)
{
    static const char *const names[] = {
        "ok",        "invalid",     "too_large",    "limit",       "busy",
        "no_memory", "cancelled",   "failed",       "device_lost", "stopping",
        "protocol",  "unreachable", "disconnected", "timeout",     "forked",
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
        cmocka_unit_test(a_size_that_was_not_set_is_refused),
        CLIENT_CASE(older_structs_are_not_read_or_written_past_their_size),
        CLIENT_CASE(newer_structs_work_until_a_new_field_is_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
