/* The daemon is killed with jobs in every state, and threads waiting for them. The clients
 * do not reconnect. */
#include <signal.h>
#include <unistd.h>

#include "tests/library/work.h"

enum { WAITERS = 3, JOBS = 6 };

static void wait_or_kill(void *shared, int index)
{
    struct work *work = ((struct work **)shared)[index];
    if (index < WAITERS) {
        assert_error(fftd_wait(work->client, work->id, FFTD_FOREVER, NULL), FFTD_DISCONNECTED,
                     "closed");
        return;
    }
    usleep(20000);
    support_signal_daemon(SIGKILL);
}

/* Its first call after the death writes to a closed socket, which must raise no SIGPIPE. */
static void check_idle_client(fftd_client *idle)
{
    char *json;
    void *memory;
    assert_true(support_is_readable(idle, PATIENCE_MS));
    assert_error(fftd_status(idle, &json), FFTD_DISCONNECTED, "closed");
    assert_error(fftd_alloc(idle, 1, &memory), FFTD_DISCONNECTED, "not connected");
    assert_false(support_is_readable(idle, 0));
    fftd_close(idle);
}

PLAIN_TEST(every_job_gets_one_outcome)
{
    fftd_client *client = support_client_with(FFTD_NO_RECONNECT);
    fftd_client *idle = support_client_with(FFTD_NO_RECONNECT);
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *done = work_create(client, LARGE_SPEC, WORK_SHARED), *works[JOBS];
    work_submit(done, plan, 0);
    support_await_usage(client, "jobs", 0);
    /* The first two are sent, the third in part, and the others not at all. */
    for (int i = 0; i < JOBS; i++)
        works[i] = work_create(client, LARGE_SPEC, i < 2 ? WORK_SHARED : WORK_ORDINARY);
    support_signal_daemon(SIGSTOP);
    for (int i = 0; i < JOBS; i++)
        work_submit(works[i], plan, FFTD_NO_WAIT);
    support_run_threads(WAITERS + 1, wait_or_kill, works);

    work_finish(done);
    for (int i = WAITERS; i < JOBS; i++) {
        assert_true(support_is_readable(client, 0));
        assert_error(fftd_wait(client, FFTD_ANY_JOB, 0, NULL), FFTD_DISCONNECTED, "closed");
    }
    assert_false(support_is_readable(client, 0));
    assert_error(fftd_submit(plan, &works[0]->job, NULL), FFTD_DISCONNECTED, "not connected");
    assert_no_outcome_left(client);
    for (int i = 0; i < JOBS; i++)
        work_destroy(works[i]);
    fftd_close(client);
    check_idle_client(idle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_gets_one_outcome),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
