/* Calls while the daemon is away, and what is left when it comes back. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/library/outage.h"

enum { LIMIT_MS = 300, THREADS = 4 };

static void take_daemon_away(fftd_client *client)
{
    outage_begin();
    outage_kill(outage_pid(client));
}

CLIENT_TEST(an_event_loop_goes_on_and_its_descriptor_stays)
{
    int before, after;
    assert_ok(fftd_descriptor(client, &before));
    fftd_plan *plan = support_plan(client, LARGE_SPEC);
    struct work *works[WORK_MIXES];
    for (int i = 0; i < WORK_MIXES; i++)
        works[i] = work_create(client, LARGE_SPEC, WORK_SHARED - i);
    pid_t daemon = outage_pid(client);
    /* The first two are sent, or partly so, and the others come during the outage. */
    support_signal(daemon, SIGSTOP);
    work_submit(works[0], plan, FFTD_NO_WAIT);
    work_submit(works[1], plan, FFTD_NO_WAIT);
    outage_begin();
    outage_kill(daemon);
    assert_error(fftd_wait(client, FFTD_ANY_JOB, 50, NULL), FFTD_TIMEOUT, "in time");
    work_submit(works[2], plan, FFTD_NO_WAIT);
    work_submit(works[3], plan, FFTD_NO_WAIT);
    fftd_plan_destroy(plan);

    outage_allow_start();
    work_finish_by_polling(client, WORK_MIXES);
    assert_ok(fftd_descriptor(client, &after));
    assert_int_equal(after, before);
    support_await_usage(client, "plans", 0);
    support_await_usage(client, "buffers", 0);
    assert_false(support_is_readable(client, 0));
}

CLIENT_TEST(cancelled_jobs_and_freed_handles_do_not_come_back)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC), *spare = support_plan(client, SMALL_SPEC);
    struct work *early = work_create(client, SMALL_SPEC, WORK_SHARED);
    struct work *late = work_create(client, SMALL_SPEC, WORK_SHARED);
    struct work *kept = work_create(client, SMALL_SPEC, WORK_SHARED);
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGSTOP);
    work_submit(early, plan, 0);
    work_submit(late, plan, 0);
    assert_ok(fftd_cancel(client, early->id));
    outage_begin();
    outage_kill(daemon);

    assert_error(fftd_wait(client, early->id, PATIENCE_MS, NULL), FFTD_CANCELLED, "lost");
    assert_ok(fftd_cancel(client, late->id));
    assert_error(fftd_wait(client, late->id, 0, NULL), FFTD_CANCELLED, "");
    work_destroy(early);
    work_destroy(late);
    fftd_plan_destroy(spare);
    /* With nothing to send, it does not look for a daemon. */
    assert_false(support_is_readable(client, 150));

    outage_allow_start();
    work_submit(kept, plan, 0);
    support_await_usage(client, "plans", 1);
    support_await_usage(client, "buffers", 2);
    work_finish(kept);
    assert_int_equal(support_status_number(client, "{", "completed"), 1);
}

CLIENT_TEST(only_in_place_jobs_that_may_have_begun_report_the_loss)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    struct work *sent = work_create(client, SMALL_SPEC, WORK_SHARED | WORK_IN_PLACE);
    struct work *unsent = work_create(client, SMALL_SPEC, WORK_SHARED | WORK_IN_PLACE);
    struct work *ordinary = work_create(client, SMALL_SPEC, WORK_IN_PLACE);
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGSTOP);
    work_submit(sent, plan, 0);
    work_submit(ordinary, plan, 0);
    outage_kill(daemon);
    work_submit(unsent, plan, 0);

    assert_error(fftd_wait(client, sent->id, PATIENCE_MS, NULL), FFTD_DISCONNECTED, "in place");
    work_finish(ordinary);
    work_finish(unsent);
    work_run(sent);
}

static void expect_no_answer(fftd_client *client, const char *words)
{
    char *json;
    int64_t start = support_now_ms();
    assert_error(fftd_status(client, &json), FFTD_UNREACHABLE, words);
    assert_true(support_now_ms() - start >= LIMIT_MS);
}

/* As systemd's does, it takes connections with no daemon behind it. */
static int listen_in_silence(void)
{
    struct sockaddr_un name = { .sun_family = AF_UNIX };
    snprintf(name.sun_path, sizeof name.sun_path, "%s", getenv("FFTD_ADDRESS"));
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    unlink(name.sun_path);
    assert_int_equal(bind(listener, (struct sockaddr *)&name, sizeof name), 0);
    assert_int_equal(listen(listener, 1), 0);
    return listener;
}

CLIENT_TEST(the_time_limit_fails_requests_and_not_the_client)
{
    fftd_client *hasty = support_client_with(LIMIT_MS), *another;
    fftd_plan *plan = support_plan(hasty, SMALL_SPEC);
    struct work *work = work_create(hasty, SMALL_SPEC, WORK_SHARED);
    take_daemon_away(client);
    work_submit(work, plan, FFTD_NO_WAIT);
    expect_no_answer(hasty, "within 300 ms");
    assert_error(fftd_wait(hasty, work->id, 0, NULL), FFTD_UNREACHABLE, "within 300 ms");

    struct fftd_options options = { .size = sizeof options, .reconnect_ms = FFTD_FOREVER };
    assert_error(fftd_connect_with(&options, &another), FFTD_UNREACHABLE, "cannot reach");
    int listener = listen_in_silence();
    expect_no_answer(hasty, "not ready");
    options.reconnect_ms = LIMIT_MS;
    assert_error(fftd_connect_with(&options, &another), FFTD_UNREACHABLE, "not ready");
    assert_error(fftd_connect_with(&options, &another), FFTD_UNREACHABLE, "to be accepted");
    close(listener);

    /* The limit passes with no call, and the daemon that came meanwhile is still tried. */
    work_submit(work, plan, FFTD_NO_WAIT);
    usleep(LIMIT_MS * 1000);
    outage_end();
    work_finish(work);
    fftd_close(hasty);
}

static void connect_or_thaw(void *daemon, int index)
{
    if (index > 0) {
        fftd_close(support_client());
        return;
    }
    usleep(100000);
    support_signal(*(pid_t *)daemon, SIGCONT);
}

CLIENT_TEST(a_late_answer_to_the_first_hello_is_awaited)
{
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGSTOP);
    support_run_threads(2, connect_or_thaw, &daemon);
}

/* Each makes and frees handles too, so that the losses meet every kind of request. */
static void work_through_kills(void *client, int index)
{
    for (int round = 0; round < 40; round++) {
        fftd_plan *plan = support_plan(client, SMALL_SPEC);
        struct work *work = work_create(client, SMALL_SPEC, round % WORK_MIXES);
        work_submit(work, plan, 0);
        fftd_plan_destroy(plan);
        if (index == 0 && round % 20 == 2)
            support_signal(outage_pid(client), SIGKILL);
        work_finish(work);
    }
}

CLIENT_TEST(threads_share_a_client_through_losses)
{
    support_run_threads(THREADS, work_through_kills, client);
    support_await_usage(client, "plans", 0);
    support_await_usage(client, "buffers", 0);
}

PLAIN_TEST(a_time_that_means_nothing_is_refused)
{
    fftd_client *client;
    struct fftd_options options = { .size = sizeof options, .reconnect_ms = -3 };
    assert_error(fftd_connect_with(&options, &client), FFTD_INVALID, "reconnect_ms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(an_event_loop_goes_on_and_its_descriptor_stays),
        OUTAGE_CASE(cancelled_jobs_and_freed_handles_do_not_come_back),
        OUTAGE_CASE(only_in_place_jobs_that_may_have_begun_report_the_loss),
        OUTAGE_CASE(the_time_limit_fails_requests_and_not_the_client),
        OUTAGE_CASE(a_late_answer_to_the_first_hello_is_awaited),
        OUTAGE_CASE(threads_share_a_client_through_losses),
        cmocka_unit_test(a_time_that_means_nothing_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
