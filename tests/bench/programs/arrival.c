#include "tests/bench/programs/arrival.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/program.h"

/* Too many rows for the persistent kernel, so that each length is compiled. */
static const char *const specs[ARRIVAL_LENGTHS] = {
    "fft cf32 16x1000", "fft cf32 16x1080", "fft cf32 16x1176", "fft cf32 16x1331",
    "fft cf32 16x1500", "fft cf32 16x2187", "fft cf32 16x3125", "fft cf32 16x3360",
};

/* In ordinary memory, so that this phase pins nothing. */
static void plan(struct arrival *arrival)
{
    for (unsigned i = 0; i < ARRIVAL_LENGTHS; i++) {
        arrival->planning_at[i] = program_seconds();
        arrival->lengths[i].most_runs = 1;
        arrival->lengths[i].workload = (struct workload){
            .spec_text = specs[i], .buffer_count = 1, .seed = arrival->seed, .is_inline = true
        };
        series_open(&arrival->lengths[i]);
    }
    arrival->planning_at[ARRIVAL_LENGTHS] = program_seconds();
}

static void pin(struct arrival *arrival)
{
    arrival->pinning_at[0] = program_seconds();
    driver_allocate(arrival->lengths[0].workload.driver, arrival->pinned_bytes);
    arrival->pinning_at[1] = program_seconds();
}

void arrival_run(struct arrival *arrival, uint64_t phase)
{
    (phase == ARRIVAL_PLANNING ? plan : pin)(arrival);
}

void arrival_finish(struct arrival *arrival)
{
    uint64_t checked = 0;
    for (unsigned i = 0; i < ARRIVAL_LENGTHS && arrival->lengths[i].check; i++) {
        checked += arrival->lengths[i].check->checked;
        series_close(&arrival->lengths[i]);
    }
    program_print_times("planning_at_s", arrival->planning_at, ARRIVAL_LENGTHS + 1);
    program_print_times("pinning_at_s", arrival->pinning_at, 2);
    printf("\"checked\": %" PRIu64, checked);
}
