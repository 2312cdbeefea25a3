/* Plans, and jobs in flight. */
#include <math.h>

#include "tests/library/work.h"

CLIENT_TEST(many_jobs_get_one_outcome_each)
{
    enum { JOBS = 400 };
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    for (int i = 0; i < JOBS; i++)
        work_submit(work_create(client, SMALL_SPEC, i % WORK_MIXES), plan,
                    i % 3 ? 0 : FFTD_NO_WAIT);
    for (int i = 0; i < JOBS; i++)
        assert_true(work_finish_any(client, FFTD_FOREVER));
    assert_no_outcome_left(client);
}

CLIENT_TEST(held_jobs_mix_with_others)
{
    enum { JOBS = 300 };
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    for (int i = 0; i < JOBS; i++) {
        struct work *work = work_create(client, SMALL_SPEC, i % 7 ? WORK_SHARED : i % 8);
        work->job.priority = (uint64_t)i % 3;
        work_submit(work, plan, i % 41 ? FFTD_MORE : 0);
        if (i >= JOBS / 2)
            assert_true(work_finish_any(client, FFTD_FOREVER));
    }
    work_finish_by_polling(client, JOBS / 2);
    assert_no_outcome_left(client);
}

CLIENT_TEST(a_held_job_leaves_with_the_next_wait)
{
    fftd_client *watcher = support_client();
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    struct work *work = work_create(client, SMALL_SPEC, WORK_SHARED);
    support_await_rest(client);
    long before = support_status_number(watcher, "\"jobs\":", "completed");
    work_submit(work, plan, FFTD_MORE);
    support_await_usage(watcher, "jobs", 0);
    assert_int_equal(support_status_number(watcher, "\"jobs\":", "completed"), before);
    work_finish_by_polling(client, 1);
    fftd_close(watcher);
}

CLIENT_TEST(a_job_past_its_deadline_never_runs)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *work = work_create(client, LARGE_SPEC, WORK_SHARED_OUTPUT);
    work->job.deadline_us = 1; /* its input takes longer to arrive */
    work_submit(work, plan, 0);
    assert_error(fftd_wait(client, work->id, PATIENCE_MS, NULL), FFTD_EXPIRED, "deadline");
    assert_true(isnan(*(double *)work->job.output));
    work->job.priority = FFTD_PRIORITY_LOW + 1;
    assert_error(fftd_submit(plan, &work->job, NULL), FFTD_INVALID, "priority");
    work->job.priority = FFTD_PRIORITY_LOW;
    work->job.deadline_us = UINT64_MAX;
    work_submit(work, plan, 0);
    work_finish(work);
}

PLAIN_TEST(polling_is_bounded_and_optional)
{
    static const int64_t times[] = { FFTD_NO_POLL, 10000, 10001, -2 };
    for (int i = 0; i < 4; i++) {
        struct fftd_options options = { .size = sizeof options, .poll_us = times[i] };
        fftd_client *client;
        assert_error(fftd_connect_with(&options, &client), i < 2 ? FFTD_OK : FFTD_INVALID,
                     i < 2 ? "" : "poll_us");
        for (int job = 0; client && job < 5; job++) {
            struct work *work = work_create(client, SMALL_SPEC, WORK_SHARED);
            work_submit(work, support_plan(client, SMALL_SPEC), 0);
            work_finish(work);
        }
        fftd_close(client);
    }
}

CLIENT_TEST(outcomes_wait_to_be_taken_in_any_order)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    struct work *works[8];
    for (int i = 0; i < 8; i++)
        work_submit(works[i] = work_create(client, SMALL_SPEC, i % WORK_MIXES), plan, 0);
    uint64_t first = works[0]->id;
    work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
    for (int i = 7; i >= 0; i--)
        work_finish(works[i]);
    assert_error(fftd_wait(client, first, 0, NULL), FFTD_INVALID, "outcome was taken");
    assert_error(fftd_cancel(client, first), FFTD_INVALID, "outcome was taken");
}

CLIENT_TEST(rows_replace_the_plans)
{
    fftd_plan *plan = support_plan(client, "rfft f32 4x64");
    for (int i = 0; i < 2 * WORK_MIXES; i++) {
        const char *spec = i < WORK_MIXES ? "rfft f32 1x64" : "rfft f32 37x64";
        struct work *work = work_create(client, spec, i % WORK_MIXES);
        work->job.rows = work->spec.shape[0];
        work_submit(work, plan, 0);
        work_finish(work);
    }
}

/* The replies are far more than the daemon lets a client leave unread. */
CLIENT_TEST(submitting_without_waiting_does_not_deadlock)
{
    enum { JOBS = 40000, LENGTH = 8 };
    static float rows[JOBS][2 * LENGTH];
    fftd_plan *plan = support_plan(client, "fft cf32 8");
    for (int i = 0; i < JOBS; i++) {
        rows[i][0] = (float)(i + 1); /* an impulse, whose spectrum is flat */
        struct fftd_job job = { sizeof job, rows[i], rows[i], .flags = FFTD_TIMED };
        assert_ok(fftd_submit(plan, &job, NULL));
    }
    for (int i = 0; i < JOBS; i++)
        assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL));
    for (int i = 0; i < JOBS; i++)
        assert_float_equal(rows[i][2 * LENGTH - 2], (float)(i + 1), 0.1F);
}

CLIENT_TEST(large_jobs_cross_in_the_socket)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    for (int i = 0; i < WORK_MIXES + 1; i++)
        work_submit(work_create(client, LARGE_SPEC, i % WORK_MIXES), plan, 0);
    for (int i = 0; i < WORK_MIXES + 1; i++)
        assert_true(work_finish_any(client, PATIENCE_MS));
}

CLIENT_TEST(the_descriptor_drives_sending_and_receiving)
{
    fftd_plan *large = support_plan(client, LARGE_SPEC), *small = support_plan(client, SMALL_SPEC);
    support_await_rest(client);
    work_submit(work_create(client, LARGE_SPEC, WORK_ORDINARY), large, FFTD_NO_WAIT);
    for (int i = 0; i < 20; i++)
        work_submit(work_create(client, SMALL_SPEC, WORK_ORDINARY), small, FFTD_NO_WAIT);
    work_finish_by_polling(client, 21);
    support_await_rest(client);
}

CLIENT_TEST(the_descriptor_shows_an_outcome_that_another_call_read)
{
    work_submit(work_create(client, SMALL_SPEC, WORK_ORDINARY), support_plan(client, SMALL_SPEC),
                0);
    support_await_usage(client, "jobs", 0);
    work_finish_by_polling(client, 1);
}

CLIENT_TEST(times_come_only_on_request)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *work = work_create(client, LARGE_SPEC, WORK_SHARED);
    struct fftd_outcome outcome = { .size = sizeof outcome };
    work_submit(work, plan, FFTD_TIMED);
    assert_ok(fftd_wait(client, work->id, PATIENCE_MS, &outcome));
    assert_in_range(outcome.compute_ns, 1, PATIENCE_MS * UINT64_C(1000000));
    work_submit(work, plan, 0);
    assert_ok(fftd_wait(client, work->id, PATIENCE_MS, &outcome));
    assert_int_equal(outcome.queue_ns | outcome.plan_ns | outcome.upload_ns | outcome.compute_ns |
                         outcome.download_ns,
                     0);
    work_check(work);
}

CLIENT_TEST(a_cancel_that_races_gives_one_outcome)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    for (int i = 0; i < 100; i++) {
        struct work *work = work_create(client, SMALL_SPEC, i % WORK_MIXES);
        work_submit(work, plan, 0);
        assert_ok(fftd_cancel(client, work->id));
        assert_ok(fftd_cancel(client, work->id));
        int code = fftd_wait(client, work->id, PATIENCE_MS, NULL);
        assert_true(code == FFTD_OK || code == FFTD_CANCELLED);
        (code ? work_destroy : work_check)(work);
    }
    assert_no_outcome_left(client);
}

CLIENT_TEST(closing_abandons_jobs_and_frees_everything)
{
    fftd_client *leaver = support_client();
    fftd_plan *plan = support_plan(leaver, LARGE_SPEC);
    struct work *work = work_create(client, LARGE_SPEC, WORK_ORDINARY);
    void *shared;
    assert_ok(fftd_alloc(leaver, work->layout.input_bytes, &shared));
    struct fftd_job job = { .size = sizeof job, .input = shared, .output = shared };
    assert_ok(fftd_submit(plan, &job, NULL));
    work_submit(work, plan, FFTD_NO_WAIT);
    fftd_close(leaver);
    work_destroy(work);
    static const char *const keys[] = { "jobs", "buffers", "plans", "inline_bytes" };
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        support_await_usage(client, keys[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(many_jobs_get_one_outcome_each),
        CLIENT_CASE(held_jobs_mix_with_others),
        CLIENT_CASE(a_held_job_leaves_with_the_next_wait),
        CLIENT_CASE(a_job_past_its_deadline_never_runs),
        cmocka_unit_test(polling_is_bounded_and_optional),
        CLIENT_CASE(outcomes_wait_to_be_taken_in_any_order),
        CLIENT_CASE(rows_replace_the_plans),
        CLIENT_CASE(submitting_without_waiting_does_not_deadlock),
        CLIENT_CASE(large_jobs_cross_in_the_socket),
        CLIENT_CASE(the_descriptor_drives_sending_and_receiving),
        CLIENT_CASE(the_descriptor_shows_an_outcome_that_another_call_read),
        CLIENT_CASE(times_come_only_on_request),
        CLIENT_CASE(a_cancel_that_races_gives_one_outcome),
        CLIENT_CASE(closing_abandons_jobs_and_frees_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
