/* Connects, runs one job, checks it and exits. Its parent times all of that.
 *
 *     bench_once --spec TEXT [--seed N] [--inline] [--timeout SECONDS] */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/programs/check.h"
#include "tests/bench/programs/client.h"
#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/gpu_traces.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/workload.h"

int main(int argc, char **argv)
{
    struct workload workload = { .buffer_count = 1, .seed = 1 };
    uint64_t timeout = 0;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "spec", .text = &workload.spec_text },
                                              { "seed", .number = &workload.seed },
                                              { "inline", .present = &workload.is_inline },
                                              { "timeout", .number = &timeout },
                                              { 0 } });
    /* Kept here so that the parent can block: a wait with a timeout polls, and wakes late. */
    alarm((unsigned)timeout);

    workload_open(&workload);
    struct check *check = check_create(&workload);
    samples_poison(&workload.outputs);
    client_require(fftd_run(driver_client(workload.driver), &workload.spec, workload.inputs.at[0],
                            workload.outputs.at[0]),
                   "fftd_run");
    check->all(check);

    printf("{\"gpu_traces\": %u, ", gpu_traces_count());
    check_print(check);
    puts("}");

    check->destroy(check);
    workload_close(&workload);
    return EXIT_SUCCESS;
}
