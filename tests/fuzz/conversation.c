/* An input is the script of one connection to the real daemon. Afterwards the daemon's usage must
 * return to zero. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/own_daemon.h"
#include "tests/fuzz/steps.h"

static struct talk talk;
static uint64_t inputs, inputs_that_ran, jobs, jobs_that_ran, wrapped_jobs_that_ran,
    long_jobs_that_ran, device_jobs, device_jobs_that_ran;

static void report(void)
{
    printf("jobs: %" PRIu64 " of %" PRIu64 " ran to a result, in %" PRIu64 " of %" PRIu64
           " conversations; %" PRIu64 " were wrapped, and %" PRIu64 " outgrew a window; %" PRIu64
           " of %" PRIu64 " on device arrays ran\n",
           jobs_that_ran, jobs, inputs_that_ran, inputs, wrapped_jobs_that_ran, long_jobs_that_ran,
           device_jobs_that_ran, device_jobs);
    fflush(stdout);
    CHECK(inputs < 200 || (jobs_that_ran > jobs / 10 && long_jobs_that_ran > 0 &&
                           device_jobs_that_ran > device_jobs / 10));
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
        device_jobs += sent->is_on_device;
        if (!sent->is_job || !sent->is_answered || sent->has_failed)
            continue;
        const struct passage *passage = &sent->passage;
        jobs_that_ran++;
        device_jobs_that_ran += sent->is_on_device;
        wrapped_jobs_that_ran += passage->input_wrap || passage->output_wrap;
        long_jobs_that_ran +=
            passage->written > passage->input_wrap || passage->taken > passage->output_wrap;
    }
    inputs++;
    inputs_that_ran += jobs_that_ran > before;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices choices = { data, size };
    unsigned kind = choose(&choices, 16);
    bool over_tcp = kind % 8 == 7, uses_device = kind >= 8, hangs_up = choose_rarely(&choices, 8);
    talk_open(&talk, own_daemon_connect(over_tcp));
    steps_play(&talk, &choices, over_tcp, uses_device);
    if (!hangs_up)
        talk_finish(&talk);
    count_jobs();
    talk_close(&talk);
    own_daemon_check_idle();
    return 0;
}
