/* What a program that links FFTW would do: make one FFTW_MEASURE plan, and execute it on arrays
 * from fftwf_malloc(). */
#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/program.h"

struct driver {
    const struct workload *workload;
    fftwf_plan plan;
    double planning_s;
    uint64_t buffer; /* of the job that has just run */
};

struct driver *driver_open(const struct workload *workload)
{
    struct driver *driver = program_allocate(1, sizeof *driver);
    driver->workload = workload;
    if (!fftwf_init_threads())
        program_fail("fftwf_init_threads failed");
    return driver;
}

void driver_close(struct driver *driver)
{
    fftwf_destroy_plan(driver->plan);
    fftwf_cleanup_threads();
    const struct workload *workload = driver->workload;
    for (size_t bank = 0; bank < sizeof workload->banks / sizeof *workload->banks; bank++)
        if (!workload->is_inline)
            fftwf_free(workload->banks[bank]);
    free(driver);
}

void *driver_allocate(struct driver *driver, uint64_t bytes)
{
    (void)driver;
    void *memory = fftwf_malloc(bytes);
    if (!memory)
        program_fail("fftwf_malloc failed");
    return memory;
}

void driver_plan(struct driver *driver, uint64_t depth)
{
    const struct workload *workload = driver->workload;
    if (depth != 1)
        program_fail("--depth: FFTW runs one job at a time");
    struct workload_batch batch = workload_as_batch(workload);
    fftwf_plan_with_nthreads(workload->threads ? (int)workload->threads : 1);
    if (workload->planning_ms)
        fftwf_set_timelimit((double)workload->planning_ms / 1e3);

    /* Measuring overwrites the arrays, so it gets an input of its own. */
    void *input = driver_allocate(driver, workload->inputs.bytes);
    fftwf_complex *output = (void *)workload->outputs.at[0];
    int bins = (int)(workload->outputs.bytes / sizeof *output) / batch.count;
    double start = program_seconds();
    if (batch.is_real)
        driver->plan =
            fftwf_plan_many_dft_r2c(batch.rank, batch.lengths, batch.count, input, NULL, 1,
                                    batch.points, output, NULL, 1, bins, FFTW_MEASURE);
    else
        driver->plan =
            fftwf_plan_many_dft(batch.rank, batch.lengths, batch.count, input, NULL, 1,
                                batch.points, output, NULL, 1, bins, FFTW_FORWARD, FFTW_MEASURE);
    driver->planning_s = program_seconds() - start;
    fftwf_free(input);
    if (!driver->plan)
        program_fail("FFTW made no plan");
}

void driver_submit(struct driver *driver, uint64_t buffer, bool is_warm_up)
{
    (void)is_warm_up;
    const struct workload *workload = driver->workload;
    void *input = workload->inputs.at[buffer], *output = workload->outputs.at[buffer];
    if (workload->spec.transform == FFTD_RFFT)
        fftwf_execute_dft_r2c(driver->plan, input, output);
    else
        fftwf_execute_dft(driver->plan, input, output);
    driver->buffer = buffer;
}

uint64_t driver_finish(struct driver *driver)
{
    return driver->buffer;
}

void driver_print(const struct driver *driver)
{
    printf("\"planning_s\": %.3f, ", driver->planning_s);
}
