/* One client of a pool, while one daemon is killed and another drained. The arguments are their
 * pids. tests/integration/test_haproxy.py sets up the pool. */
#include <signal.h>
#include <stdio.h>

#include "tests/library/work.h"

#define SPEC "fft cf32 2x16"

enum { JOBS = 10000, IN_FLIGHT = 32, STRANDED = 32 };

static pid_t to_kill, to_drain;

struct load {
    fftd_client *client;
    fftd_plan *plan;
    int submitted, finished;
};

static void submit(struct load *load)
{
    int memory = load->submitted++ % WORK_MIXES;
    work_submit(work_create(load->client, SPEC, memory), load->plan, FFTD_NO_WAIT);
}

static void work_until(struct load *load, int finished)
{
    for (; load->finished < finished; load->finished++) {
        while (load->submitted < JOBS && load->submitted - load->finished < IN_FLIGHT)
            submit(load);
        assert_true(work_finish_any(load->client, PATIENCE_MS));
    }
}

/* Lets the test count the daemon's jobs, then makes sure that the signal finds it with more. */
static void strike(struct load *load, pid_t daemon, int number)
{
    printf("about to signal %d\n", daemon);
    fflush(stdout);
    assert_int_equal(getchar(), '\n');
    support_signal(daemon, SIGSTOP);
    for (int i = 0; i < STRANDED; i++)
        submit(load);
    support_signal(daemon, number);
    if (number != SIGKILL)
        support_signal(daemon, SIGCONT);
}

CLIENT_TEST(every_job_comes_back_right_and_once)
{
    struct load load = { .client = client, .plan = support_plan(client, SPEC) };
    work_until(&load, JOBS / 3);
    strike(&load, to_kill, SIGKILL);
    work_until(&load, 2 * JOBS / 3);
    strike(&load, to_drain, SIGTERM);
    work_until(&load, JOBS);
    assert_int_equal(load.submitted, JOBS);
    assert_no_outcome_left(client);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    to_kill = (pid_t)strtol(argv[1], NULL, 10);
    to_drain = (pid_t)strtol(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = { CLIENT_CASE(every_job_comes_back_right_and_once) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
