#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/program.h"

#define LEAST_DEPTH_TO_HOLD 16

struct driver {
    const struct workload *workload;
    fftd_client *client;
    fftd_plan *plan;
    uint64_t flags;
    uint64_t upload_ns, compute_ns, download_ns; /* sums over the warm-up */
};

struct driver *driver_open(const struct workload *workload)
{
    struct driver *driver = program_allocate(1, sizeof *driver);
    driver->workload = workload;
    driver->client = client_connect();
    return driver;
}

void driver_close(struct driver *driver)
{
    fftd_close(driver->client);
    free(driver);
}

void *driver_allocate(struct driver *driver, uint64_t bytes)
{
    return client_allocate(driver->client, bytes);
}

void driver_plan(struct driver *driver, uint64_t depth)
{
    driver->flags = depth >= LEAST_DEPTH_TO_HOLD ? FFTD_MORE : 0;
    client_require(fftd_plan_create(driver->client, &driver->workload->spec, &driver->plan),
                   "fftd_plan_create");
}

void driver_submit(struct driver *driver, uint64_t buffer, bool is_warm_up)
{
    const struct workload *workload = driver->workload;
    struct fftd_job job = { .size = sizeof job,
                            .input = workload->inputs.at[buffer],
                            .output = workload->outputs.at[buffer],
                            .flags = is_warm_up ? FFTD_TIMED : driver->flags,
                            .context = (void *)(uintptr_t)buffer };
    client_require(fftd_submit(driver->plan, &job, NULL), "fftd_submit");
}

uint64_t driver_finish(struct driver *driver)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    client_require(fftd_wait(driver->client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome), "fftd_wait");
    driver->upload_ns += outcome.upload_ns;
    driver->compute_ns += outcome.compute_ns;
    driver->download_ns += outcome.download_ns;
    return (uintptr_t)outcome.context;
}

void driver_print(const struct driver *driver)
{
    printf("\"upload_ns\": %" PRIu64 ", \"compute_ns\": %" PRIu64 ", \"download_ns\": %" PRIu64
           ", ",
           driver->upload_ns, driver->compute_ns, driver->download_ns);
}

fftd_client *driver_client(const struct driver *driver)
{
    return driver->client;
}
