/* 10,000 checked jobs, while the daemon is killed as often as the argument says. */
#include <signal.h>

#include "tests/library/outage.h"

#define SPEC "fft cf32 2x16"
enum { JOBS = 10000, IN_FLIGHT = 32 };

static long kills_wanted;

/* Pinning new memory for each job would take most of the time on a GPU. */
static void check_and_renew(struct work *work, const struct fftd_outcome *outcome)
{
    assert_int_equal(outcome->id, work->id);
    work->id = 0; /* so that a second outcome cannot match */
    work_verify(work);
    work_renew(work);
}

CLIENT_TEST(every_job_comes_back_right_and_once)
{
    fftd_plan *plan = support_plan(client, SPEC);
    struct work *works[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++)
        works[i] = work_create(client, SPEC, i % WORK_MIXES);
    for (int i = 0; i < IN_FLIGHT; i++)
        work_submit(works[i], plan, 0);

    long submitted = IN_FLIGHT, kills = 0, stretch = JOBS / (kills_wanted + 1);
    pid_t daemon = 0;
    for (long done = 1; done <= JOBS; done++) {
        struct fftd_outcome outcome = { .size = sizeof outcome };
        assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
        check_and_renew(outcome.context, &outcome);
        if (submitted++ < JOBS)
            work_submit(outcome.context, plan, done % 2 ? FFTD_NO_WAIT : 0);
        /* Asked well before the kill, since the wait for the answer lets jobs finish. */
        if (done % stretch == stretch / 2)
            daemon = outage_pid(client);
        if (done % stretch == 0 && kills < kills_wanted) {
            support_signal(daemon, SIGKILL);
            kills++;
        }
    }
    assert_no_outcome_left(client);
    for (int i = 0; i < IN_FLIGHT; i++)
        work_destroy(works[i]);
    support_await_usage(client, "buffers", 0);
    support_await_usage(client, "plans", 1);
}

int main(int count, char **arguments)
{
    kills_wanted = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(every_job_comes_back_right_and_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
