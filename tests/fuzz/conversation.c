/* An input is the script of one connection to the real daemon. Afterwards the daemon's usage must
 * return to zero. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/own_daemon.h"
#include "tests/fuzz/steps.h"

static struct talk talk;
static uint64_t inputs, inputs_that_ran, jobs, jobs_that_ran;

static void report(void)
{
    printf("jobs: %" PRIu64 " of %" PRIu64 " ran to a result, in %" PRIu64 " of %" PRIu64
           " conversations\n",
           jobs_that_ran, jobs, inputs_that_ran, inputs);
    fflush(stdout);
    CHECK(inputs < 200 || jobs_that_ran > jobs / 10);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    own_daemon_start(OWN_DAEMON_FEW_JOBS);
    atexit(report);
    return 0;
}

static void count_jobs(void)
{
    uint64_t before = jobs_that_ran;
    for (struct sent *sent = talk.requests; sent < talk.requests + talk.request_count; sent++) {
        jobs += sent->is_job;
        jobs_that_ran += sent->is_job && sent->is_answered && !sent->has_failed;
    }
    inputs++;
    inputs_that_ran += jobs_that_ran > before;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices choices = { data, size };
    bool over_tcp = choose_rarely(&choices, 8), hangs_up = choose_rarely(&choices, 8);
    talk_open(&talk, own_daemon_connect(over_tcp));
    steps_play(&talk, &choices, over_tcp);
    if (!hangs_up)
        talk_finish(&talk);
    count_jobs();
    talk_close(&talk);
    own_daemon_check_idle();
    return 0;
}
