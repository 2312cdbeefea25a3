#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/program.h"

struct driver {
    const struct workload *workload;
    fftd_client *client;
    struct fftd_spec spec; /* the workload's, with its filter */
    fftd_plan *plan;
    fftd_stream *stream;
    uint64_t buffer;                             /* of the blocking call that has just returned */
    uint64_t upload_ns, compute_ns, download_ns; /* sums over the warm-up */
};

struct driver *driver_open(const struct workload *workload)
{
    struct driver *driver = program_allocate(1, sizeof *driver);
    driver->workload = workload;
    driver->client = client_connect_with(workload->options);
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

static fftd_array *create_filter(const struct driver *driver)
{
    uint64_t count = driver->spec.filter_shape[0];
    float *taps = program_allocate(count, sizeof *taps);
    for (uint64_t i = 0; i < count; i++)
        taps[i] = workload_tap(driver->workload, i);
    fftd_array *filter;
    client_require(fftd_array_create(driver->client, FFTD_F32, 1, &count, taps, &filter),
                   "fftd_array_create");
    free(taps);
    return filter;
}

static void open_stream(struct driver *driver)
{
    client_require(fftd_stream_open(driver->client, &driver->spec, &driver->stream),
                   "fftd_stream_open");
    uint64_t room;
    client_require(fftd_stream_bytes(driver->stream, driver->spec.shape[0], &room),
                   "fftd_stream_bytes");
    if (room > driver->workload->outputs.bytes)
        program_fail("--stream: a piece needs %" PRIu64 " bytes for its result", room);
}

void driver_plan(struct driver *driver, uint64_t depth)
{
    const struct workload *workload = driver->workload;
    if (workload->is_blocking && (depth != 1 || workload->is_stream))
        program_fail("--blocking: fftd_run() runs one job at a time, and no stream");
    driver->spec = workload->spec;
    if (driver->spec.transform == FFTD_CONVOLVE)
        driver->spec.filter = create_filter(driver);
    if (workload->is_stream)
        open_stream(driver);
    else if (!workload->is_blocking)
        client_require(fftd_plan_create(driver->client, &driver->spec, &driver->plan),
                       "fftd_plan_create");
}

void driver_submit(struct driver *driver, uint64_t buffer, bool is_warm_up)
{
    const struct workload *workload = driver->workload;
    void *input = workload->inputs.at[buffer], *output = workload->outputs.at[buffer];
    void *context = (void *)(uintptr_t)buffer;
    uint64_t flags = workload->has_more ? FFTD_MORE : 0;
    if (is_warm_up)
        flags = FFTD_TIMED;

    if (workload->is_blocking) {
        client_require(fftd_run(driver->client, &driver->spec, input, output), "fftd_run");
        driver->buffer = buffer;
    } else if (workload->is_stream) {
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = input,
                                    .count = driver->spec.shape[0],
                                    .output = output,
                                    .flags = flags,
                                    .context = context };
        client_require(fftd_stream_push(driver->stream, &piece, NULL), "fftd_stream_push");
    } else {
        struct fftd_job job = {
            .size = sizeof job, .input = input, .output = output, .flags = flags, .context = context
        };
        client_require(fftd_submit(driver->plan, &job, NULL), "fftd_submit");
    }
}

uint64_t driver_finish(struct driver *driver)
{
    if (driver->workload->is_blocking)
        return driver->buffer;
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
