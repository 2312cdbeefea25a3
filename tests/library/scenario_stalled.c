/* Jobs that cannot finish yet, because the daemon is held with SIGSTOP. */
#include <signal.h>
#include <sys/time.h>

#include "tests/library/no_staging.h"
#include "tests/library/work.h"

/* Stops the daemon, and gives it a job. */
static struct work *stall(fftd_client *client, fftd_plan *plan, const char *spec, int memory)
{
    struct work *work = work_create(client, spec, memory);
    support_signal_daemon(SIGSTOP);
    work_submit(work, plan, FFTD_NO_WAIT);
    return work;
}

static void ignore(int number)
{
    (void)number;
}

CLIENT_TEST(a_timeout_runs_its_course_under_signals_and_loses_nothing)
{
    struct work *work = stall(client, support_plan(client, SMALL_SPEC), SMALL_SPEC, WORK_SHARED);
    struct fftd_outcome outcome = { .size = sizeof outcome, .id = 77 };
    assert_error(fftd_wait(client, FFTD_ANY_JOB, 0, &outcome), FFTD_TIMEOUT, "in time");
    assert_int_equal(outcome.id, 0);

    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
    int64_t start = support_now_ms();
    assert_error(fftd_wait(client, work->id, 50, NULL), FFTD_TIMEOUT, "in time");
    assert_true(support_now_ms() - start >= 50);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);

    support_signal_daemon(SIGCONT);
    assert_true(work_finish_any(client, PATIENCE_MS));
}

CLIENT_TEST(the_descriptor_rests_while_the_socket_is_full)
{
    stall(client, support_plan(client, LARGE_SPEC), LARGE_SPEC, WORK_ORDINARY);
    assert_false(work_finish_any(client, 0));
    assert_false(support_is_readable(client, 20));
    support_signal_daemon(SIGCONT);
    work_finish_by_polling(client, 1);
}

CLIENT_TEST(the_descriptor_rests_while_a_job_waits_for_its_buffer_or_its_window)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    for (int turn = 0; turn < 2; turn++) {
        stall(client, plan, LARGE_SPEC, WORK_ORDINARY);
        for (int calls = 0; support_is_readable(client, 200); calls++) {
            assert_in_range(calls, 0, 50);
            assert_false(work_finish_any(client, 0));
        }
        support_signal_daemon(SIGCONT);
        work_finish_by_polling(client, 1);
    }
}

CLIENT_TEST(cancelling_jobs_in_the_ring_and_in_a_window)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    work_run(work_create(client, LARGE_SPEC, WORK_ORDINARY));
    struct work *entered = work_create(client, LARGE_SPEC, WORK_SHARED);
    struct work *wrapped = stall(client, plan, LARGE_SPEC, WORK_ORDINARY);
    work_submit(entered, plan, 0);
    assert_ok(fftd_cancel(client, wrapped->id));
    assert_ok(fftd_cancel(client, entered->id));
    assert_false(work_finish_any(client, 0));
    support_signal_daemon(SIGCONT);
    assert_error(fftd_wait(client, wrapped->id, PATIENCE_MS, NULL), FFTD_CANCELLED, "");
    int code = fftd_wait(client, entered->id, PATIENCE_MS, NULL);
    assert_true(code == FFTD_CANCELLED || code == FFTD_OK);
    work_run(wrapped);
    work_run(entered);
}

CLIENT_TEST(a_job_of_high_priority_passes_those_that_wait_for_room)
{
    enum { WAITING = 4 };
    fftd_plan *plan = support_plan(client, LARGE_SPEC), *small = support_plan(client, SMALL_SPEC);
    work_run(work_create(client, LARGE_SPEC, WORK_ORDINARY));
    struct work *urgent = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    for (int i = 0; i < WAITING; i++)
        stall(client, plan, LARGE_SPEC, WORK_ORDINARY);
    urgent->job.priority = FFTD_PRIORITY_HIGH;
    work_submit(urgent, small, 0); /* it returns only once the job is sent */
    support_signal_daemon(SIGCONT);
    work_finish(urgent);
    work_finish_by_polling(client, WAITING);
}

CLIENT_TEST(cancelling_jobs_that_are_partly_sent_and_unsent)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *unsent = work_create(client, LARGE_SPEC, WORK_SHARED);
    struct work *begun = stall(client, plan, LARGE_SPEC, WORK_ORDINARY);
    work_submit(unsent, plan, FFTD_NO_WAIT);
    assert_ok(fftd_cancel(client, unsent->id));
    assert_error(fftd_wait(client, unsent->id, 0, NULL), FFTD_CANCELLED, "before it was sent");
    assert_ok(fftd_cancel(client, begun->id));
    support_signal_daemon(SIGCONT);
    assert_error(fftd_wait(client, begun->id, PATIENCE_MS, NULL), FFTD_CANCELLED, "");
    work_destroy(begun);
    work_run(unsent);
    support_await_usage(client, "inline_bytes", 0);
}

CLIENT_TEST(a_job_outlives_its_plan_and_its_input_buffer)
{
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *late = work_create(client, LARGE_SPEC, WORK_ORDINARY);
    void *memory;
    assert_ok(fftd_alloc(client, late->layout.input_bytes, &memory));
    late->job.input = memcpy(memory, late->input, late->layout.input_bytes);
    /* The first job fills the socket, so the daemon has not yet heard of the second. */
    struct work *first = stall(client, plan, LARGE_SPEC, WORK_ORDINARY);
    work_submit(late, plan, FFTD_NO_WAIT);
    assert_ok(fftd_free(client, memory));
    assert_error(fftd_submit(plan, &late->job, NULL), FFTD_INVALID, "freed");
    fftd_plan_destroy(plan);
    support_signal_daemon(SIGCONT);
    work_finish(late);
    work_finish(first);
    support_await_usage(client, "plans", 0);
    support_await_usage(client, "buffers", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(a_timeout_runs_its_course_under_signals_and_loses_nothing),
        INLINE_CASE(the_descriptor_rests_while_the_socket_is_full),
        CLIENT_CASE(the_descriptor_rests_while_a_job_waits_for_its_buffer_or_its_window),
        INLINE_CASE(cancelling_jobs_that_are_partly_sent_and_unsent),
        CLIENT_CASE(a_job_outlives_its_plan_and_its_input_buffer),
        INLINE_CASE(a_job_outlives_its_plan_and_its_input_buffer),
        CLIENT_CASE(cancelling_jobs_in_the_ring_and_in_a_window),
        CLIENT_CASE(a_job_of_high_priority_passes_those_that_wait_for_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
