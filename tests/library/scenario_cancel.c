/* Cancelling jobs that a slow device has begun. */
#include "tests/library/no_staging.h"
#include "tests/library/work.h"

CLIENT_TEST(nothing_is_written_after_the_outcome)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    for (int memory = 0; memory < WORK_MIXES; memory++) {
        struct work *work = work_create(client, LARGE_SPEC, memory);
        work_submit(work, plan, FFTD_NO_WAIT);
        assert_error(fftd_wait(client, work->id, 100, NULL), FFTD_TIMEOUT, "in time");
        assert_ok(fftd_cancel(client, work->id));
        assert_error(fftd_wait(client, work->id, PATIENCE_MS, NULL), FFTD_CANCELLED, "");
        memcpy(work->output, work->input, work->layout.output_bytes);
        work_run(work_create(client, SMALL_SPEC, memory));
        assert_true(memcmp(work->output, work->input, work->layout.output_bytes) == 0);
        work_destroy(work);
    }
    assert_no_outcome_left(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(nothing_is_written_after_the_outcome),
        INLINE_CASE(nothing_is_written_after_the_outcome),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
