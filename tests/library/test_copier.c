/* Copy threads on samples that cross a socket, over TCP or where there is no staging buffer. */
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/library/no_staging.h"
#include "tests/library/work.h"

/* Several frames each way, of which the last is too short for the threads. */
#define ODD_SPEC "fft cf64 66003x3"
enum { JOBS = 8 };

static int connect_with_threads(void **state)
{
    struct fftd_options options = { .size = sizeof options, .copy_threads = 3 };
    no_staging_set(true);
    assert_non_null(getenv("FFTD_ADDRESS"));
    assert_ok(fftd_connect_with(&options, (fftd_client **)state));
    return 0;
}

static void submit_all(fftd_client *client, uint64_t flags)
{
    fftd_plan *plan = support_plan(client, ODD_SPEC);
    for (int i = 0; i < JOBS; i++)
        work_submit(work_create(client, ODD_SPEC, i % (WORK_IN_PLACE + 1)), plan, flags);
}

CLIENT_TEST(jobs_in_flight_come_back_right)
{
    submit_all(client, 0);
    for (int i = 0; i < JOBS; i++)
        assert_true(work_finish_any(client, PATIENCE_MS));
}

CLIENT_TEST(what_a_call_leaves_to_the_next_gives_the_descriptor_an_edge)
{
    int descriptor, watcher = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = { .events = EPOLLIN | EPOLLET };
    assert_ok(fftd_descriptor(client, &descriptor));
    assert_int_equal(epoll_ctl(watcher, EPOLL_CTL_ADD, descriptor, &event), 0);
    submit_all(client, FFTD_NO_WAIT);
    for (int left = JOBS; left > 0;) {
        assert_int_equal(epoll_wait(watcher, &event, 1, PATIENCE_MS), 1);
        while (work_finish_any(client, 0))
            left--;
    }
    close(watcher);
}

#define THREADED_CASE(name)                                                                        \
    cmocka_unit_test_setup_teardown(name, connect_with_threads, no_staging_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        THREADED_CASE(jobs_in_flight_come_back_right),
        THREADED_CASE(what_a_call_leaves_to_the_next_gives_the_descriptor_an_edge),
        CLIENT_CASE(what_a_call_leaves_to_the_next_gives_the_descriptor_an_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
