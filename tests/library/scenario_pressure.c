/* A daemon with room for 3 jobs, 3 MiB of inline samples and 2 plans. Callers never see busy. */
#include <signal.h>

#include "tests/library/no_staging.h"
#include "tests/library/work.h"

/* Two frames of input, and so much that only one fits. */
#define MEDIUM_SPEC "fft cf64 9000x8"

/* The clients compete for the room, so keeping within the limits does not spare them refusals. */
static void compete(void *unused, int index)
{
    (void)unused;
    enum { JOBS = 60 };
    fftd_client *client = support_client();
    fftd_plan *plan = support_plan(client, "fft cf64 1x8");
    for (int i = 0; i < JOBS; i++) {
        const char *spec = i % 20 == 0 ? MEDIUM_SPEC : "fft cf64 4x8";
        struct work *work = work_create(client, spec, i % (WORK_IN_PLACE + 1));
        work->job.rows = work->spec.shape[0];
        work_submit(work, plan, index ? FFTD_NO_WAIT : 0);
    }
    fftd_plan_destroy(plan);
    work_run(work_create(client, MEDIUM_SPEC, WORK_ORDINARY));
    work_finish_by_polling(client, JOBS);
    assert_no_outcome_left(client);
    fftd_close(client);
}

PLAIN_TEST(competing_clients_all_finish)
{
    support_run_threads(2, compete, NULL);
}

PLAIN_TEST(competing_clients_all_finish_inline)
{
    no_staging_set(true);
    support_run_threads(2, compete, NULL);
    no_staging_set(false);
}

CLIENT_TEST(a_refused_job_is_retried_or_cancelled)
{
    /* Unfinished input holds the room for as long as its client makes no call. */
    support_await_usage(client, "plans", 0);
    fftd_client *holder = support_client();
    struct work *held = work_create(holder, "fft cf64 24000x8", WORK_SHARED_OUTPUT);
    fftd_plan *held_plan = support_plan(holder, "fft cf64 24000x8");
    fftd_plan *plan = support_plan(client, MEDIUM_SPEC);
    support_signal_daemon(SIGSTOP);
    work_submit(held, held_plan, FFTD_NO_WAIT);
    support_signal_daemon(SIGCONT);
    support_await_usage(client, "jobs", 1);

    struct work *dropped = work_create(client, MEDIUM_SPEC, WORK_ORDINARY);
    work_submit(dropped, plan, FFTD_NO_WAIT);
    work_submit(work_create(client, MEDIUM_SPEC, WORK_IN_PLACE), plan, FFTD_NO_WAIT);
    assert_false(work_finish_any(client, 100));
    assert_ok(fftd_cancel(client, dropped->id));
    assert_error(fftd_wait(client, dropped->id, PATIENCE_MS, NULL), FFTD_CANCELLED, "");
    work_destroy(dropped);
    work_finish(held);
    work_finish_by_polling(client, 1);
    fftd_close(holder);
}

CLIENT_TEST(one_call_goes_round_the_inline_limit)
{
    for (int memory = 0; memory <= WORK_IN_PLACE; memory++)
        work_run(work_create(client, LARGE_SPEC, memory));
    support_await_usage(client, "buffers", 0);
}

CLIENT_TEST(a_staged_job_is_not_bound_by_the_inline_limit)
{
    support_await_usage(client, "plans", 0);
    struct work *work = work_create(client, LARGE_SPEC, WORK_ORDINARY);
    work_submit(work, support_plan(client, LARGE_SPEC), 0);
    work_finish(work);
}

CLIENT_TEST(what_waiting_cannot_cure_is_an_error)
{
    support_await_usage(client, "plans", 0);
    struct work *work = work_create(client, LARGE_SPEC, WORK_ORDINARY);
    work_submit(work, support_plan(client, LARGE_SPEC), 0);
    assert_error(fftd_wait(client, work->id, PATIENCE_MS, NULL), FFTD_TOO_LARGE,
                 "max_inline_bytes");
    fftd_plan *second = support_plan(client, SMALL_SPEC), *third;
    assert_error(fftd_plan_create(client, &work->spec, &third), FFTD_LIMIT, "max_plans");
    fftd_plan_destroy(second);
    assert_ok(fftd_plan_create(client, &work->spec, &third));
    work_destroy(work);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(competing_clients_all_finish),
        cmocka_unit_test(competing_clients_all_finish_inline),
        INLINE_CASE(a_refused_job_is_retried_or_cancelled),
        CLIENT_CASE(one_call_goes_round_the_inline_limit),
        INLINE_CASE(one_call_goes_round_the_inline_limit),
        CLIENT_CASE(a_staged_job_is_not_bound_by_the_inline_limit),
        INLINE_CASE(what_waiting_cannot_cure_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
