/* The ring, the staging buffer and the cached plans, when the daemon is killed. */
#include <signal.h>
#include <unistd.h>

#include "tests/library/outage.h"

/* Many windows long. */
#define HUGE_SPEC "fft cf64 400003x3"

/* Drives the job until the start of its output changes. The rest is then still to come. */
static void await_first_result(const struct work *work)
{
    char before[16];
    memcpy(before, work->output, sizeof before);
    while (memcmp(before, work->output, sizeof before) == 0) {
        assert_true(support_is_readable(work->client, PATIENCE_MS));
        assert_error(fftd_wait(work->client, work->id, 0, NULL), FFTD_TIMEOUT, "");
    }
}

CLIENT_TEST(a_job_that_is_half_through_its_windows_starts_again)
{
    pid_t daemon = outage_pid(client);
    struct work *work = work_create(client, HUGE_SPEC, WORK_ORDINARY);
    work_submit(work, support_plan(client, HUGE_SPEC), FFTD_NO_WAIT);
    await_first_result(work);
    outage_kill(daemon);
    work_finish(work);
    long buffers;
    support_mapped_bytes(STAGING_MEMFD, &buffers);
    assert_int_equal(buffers, 1);
}

CLIENT_TEST(in_place_it_does_so_only_until_its_result_begins)
{
    fftd_plan *plan = support_plan(client, HUGE_SPEC);
    struct work *work = work_create(client, HUGE_SPEC, WORK_IN_PLACE);
    pid_t daemon = outage_pid(client);
    work_submit(work, plan, FFTD_NO_WAIT);
    await_first_result(work);
    outage_kill(daemon);
    assert_error(fftd_wait(client, work->id, PATIENCE_MS, NULL), FFTD_DISCONNECTED, "in place");

    work_run(work_create(client, LARGE_SPEC, WORK_ORDINARY));
    work_renew(work);
    daemon = outage_pid(client);
    support_signal(daemon, SIGSTOP);
    work_submit(work, plan, FFTD_NO_WAIT);
    outage_kill(daemon);
    work_finish(work);
}

CLIENT_TEST(a_job_in_place_is_not_entered_in_a_dead_daemons_ring)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    struct work *work = work_create(client, SMALL_SPEC, WORK_IN_PLACE | WORK_SHARED);
    outage_kill(outage_pid(client));
    work_submit(work, plan, 0);
    work_finish(work);
    assert_int_equal(support_ring_jobs(client), 1);
    long rings;
    support_mapped_bytes(RING_MEMFD, &rings);
    assert_int_equal(rings, 1);
}

CLIENT_TEST(what_completed_in_the_ring_before_the_kill_counts)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    struct work *work = work_create(client, SMALL_SPEC, WORK_IN_PLACE | WORK_SHARED);
    fftd_client *onlooker = support_client();
    long before = support_ring_jobs(onlooker);
    work_submit(work, plan, FFTD_NO_WAIT);
    for (int64_t deadline = support_now_ms() + PATIENCE_MS; support_ring_jobs(onlooker) == before;
         usleep(1000))
        assert_true(support_now_ms() < deadline);
    outage_kill(outage_pid(onlooker));
    fftd_close(onlooker);
    work_finish(work);
}

static void run_until_it_takes_the_ring(fftd_client *client)
{
    long before = support_ring_jobs(client);
    for (int calls = 0; support_ring_jobs(client) == before; calls++) {
        assert_in_range(calls, 0, 10000);
        work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
    }
}

CLIENT_TEST(a_call_does_without_the_cached_plan_that_was_lost)
{
    run_until_it_takes_the_ring(client);
    outage_kill(outage_pid(client));
    work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
    support_await_usage(client, "plans", 0);
    run_until_it_takes_the_ring(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(a_job_that_is_half_through_its_windows_starts_again),
        OUTAGE_CASE(in_place_it_does_so_only_until_its_result_begins),
        OUTAGE_CASE(a_job_in_place_is_not_entered_in_a_dead_daemons_ring),
        OUTAGE_CASE(what_completed_in_the_ring_before_the_kill_counts),
        OUTAGE_CASE(a_call_does_without_the_cached_plan_that_was_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
