/* A daemon that is stopped with SIGTERM under load, and started again. */
#include <signal.h>

#include "tests/library/outage.h"

enum { IN_FLIGHT = 8 };

CLIENT_TEST(no_job_is_lost_unless_reconnecting_is_off)
{
    fftd_client *once = support_client_with(FFTD_NO_RECONNECT);
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *works[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++)
        works[i] = work_create(client, LARGE_SPEC, i % WORK_MIXES);
    pid_t daemon = outage_pid(client);
    for (int i = 0; i < IN_FLIGHT; i++) {
        if (i == IN_FLIGHT / 2)
            support_signal(daemon, SIGTERM);
        work_submit(works[i], plan, 0);
    }
    for (int i = 0; i < IN_FLIGHT; i++)
        work_finish(works[i]);
    assert_no_outcome_left(client);

    char *json;
    outage_await_exit(daemon);
    assert_int_not_equal(outage_pid(client), daemon);
    assert_error(fftd_status(once, &json), FFTD_DISCONNECTED, "closed");
    assert_error(fftd_status(once, &json), FFTD_DISCONNECTED, "not connected");
    fftd_close(once);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(no_job_is_lost_unless_reconnecting_is_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
