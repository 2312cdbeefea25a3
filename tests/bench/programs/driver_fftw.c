/* Runs jobs in this process, as fftw_work.h describes, on arrays from fftwf_malloc(). */
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/fftw_work.h"
#include "tests/bench/programs/program.h"

struct driver {
    const struct workload *workload;
    struct fftw_work *work;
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
    driver->work->destroy(driver->work);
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
    return fftw_work_allocate(bytes);
}

void driver_plan(struct driver *driver, uint64_t depth)
{
    const struct workload *workload = driver->workload;
    if (depth != 1)
        program_fail("--depth: FFTW runs one job at a time");
    fftwf_plan_with_nthreads(workload->threads ? (int)workload->threads : 1);
    if (workload->planning_ms)
        fftwf_set_timelimit((double)workload->planning_ms / 1e3);

    double start = program_seconds();
    if (workload->spec.transform == FFTD_CONVOLVE)
        driver->work = fftw_convolutions_create(workload);
    else if (workload->spec.frame)
        driver->work = fftw_spectra_create(workload);
    else
        driver->work = fftw_transforms_create(workload);
    driver->planning_s = program_seconds() - start;
}

void driver_submit(struct driver *driver, uint64_t buffer, bool is_warm_up)
{
    (void)is_warm_up;
    const struct workload *workload = driver->workload;
    driver->work->run(driver->work, workload->inputs.at[buffer], workload->outputs.at[buffer]);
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
