/* Threads that share a client. */
#include <stdatomic.h>

#include "tests/library/work.h"

enum { THREADS = 6, TURNS = 60 };

struct team {
    fftd_client *client;
    fftd_plan *plan;
    atomic_int finished;
};

static void use_every_call(void *shared, int index)
{
    struct team *team = shared;
    for (int turn = 0; turn < TURNS; turn++) {
        int memory = (turn + index) % WORK_MIXES;
        fftd_plan *own = support_plan(team->client, SMALL_SPEC);
        struct work *work = work_create(team->client, SMALL_SPEC, memory);
        work_submit(work, turn % 2 ? own : team->plan, turn % 3 ? 0 : FFTD_NO_WAIT);
        fftd_plan_destroy(own);
        const char *spec = turn == index && index < 2 ? LARGE_SPEC : SMALL_SPEC;
        work_run(work_create(team->client, spec, memory));
        work_finish(work);
    }
}

CLIENT_TEST(each_thread_gets_its_own_results)
{
    struct team team = { .client = client, .plan = support_plan(client, SMALL_SPEC) };
    support_run_threads(THREADS, use_every_call, &team);
    assert_no_outcome_left(client);
    support_await_usage(client, "plans", 2); /* the other is the library's, for fftd_run() */
    support_await_usage(client, "buffers", 0);
}

static void submit_or_take(void *shared, int index)
{
    struct team *team = shared;
    for (int turn = 0; index % 2 && turn < 2 * TURNS; turn++)
        work_submit(work_create(team->client, SMALL_SPEC, turn % WORK_MIXES), team->plan, 0);
    while (index % 2 == 0 && team->finished < THREADS * TURNS) {
        if (index == 0)
            support_is_readable(team->client, 5);
        team->finished += work_finish_any(team->client, index);
    }
}

CLIENT_TEST(some_threads_submit_and_others_take_the_outcomes)
{
    struct team team = { .client = client, .plan = support_plan(client, SMALL_SPEC) };
    support_run_threads(THREADS, submit_or_take, &team);
    assert_int_equal(team.finished, THREADS * TURNS);
    assert_no_outcome_left(client);
}

static void take_until_none_is_left(void *shared, int index)
{
    (void)index;
    struct team *team = shared;
    struct fftd_outcome outcome = { .size = sizeof outcome };
    while (fftd_wait(team->client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome) == FFTD_OK) {
        work_check(outcome.context);
        team->finished++;
    }
    assert_string_equal(fftd_last_error(), "there is no job to wait for");
}

CLIENT_TEST(the_last_outcome_releases_every_waiter)
{
    struct team team = { .client = client, .plan = support_plan(client, LARGE_SPEC) };
    work_submit(work_create(client, LARGE_SPEC, WORK_ORDINARY), team.plan, FFTD_NO_WAIT);
    assert_error(fftd_cancel(client, 12345), FFTD_INVALID, "12345");
    support_run_threads(THREADS, take_until_none_is_left, &team);
    assert_int_equal(team.finished, 1);
    /* The other threads' failures are their own. */
    assert_non_null(strstr(fftd_last_error(), "12345"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(each_thread_gets_its_own_results),
        CLIENT_CASE(some_threads_submit_and_others_take_the_outcomes),
        CLIENT_CASE(the_last_outcome_releases_every_waiter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
