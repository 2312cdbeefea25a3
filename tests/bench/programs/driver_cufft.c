/* What a program that links cuFFT would do: upload, transform and download on one stream, with a
 * stream, a plan and device arrays for each job in flight. They last until the process ends. */
#include <cufft.h>
#include <stdlib.h>

#include "tests/bench/programs/cuda_require.h"
#include "tests/bench/programs/driver.h"

#define CUFFT_REQUIRE(call) cufft_require(call, #call)

struct lane {
    cudaStream_t stream;
    cufftHandle plan;
    void *input, *output;
    uint64_t buffer;
};

struct driver {
    const struct workload *workload;
    struct lane *lanes;
    uint64_t depth, submitted, finished;
};

static void cufft_require(cufftResult result, const char *call)
{
    if (result != CUFFT_SUCCESS)
        program_fail("%s: error %d", call, (int)result);
}

struct driver *driver_open(const struct workload *workload)
{
    struct driver *driver = program_allocate(1, sizeof *driver);
    driver->workload = workload;
    CUDA_REQUIRE(cudaSetDevice(0));
    return driver;
}

void driver_close(struct driver *driver)
{
    free(driver->lanes);
    free(driver);
}

void *driver_allocate(struct driver *driver, uint64_t bytes)
{
    (void)driver;
    void *memory;
    CUDA_REQUIRE(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped));
    return memory;
}

static cufftHandle make_plan(const struct driver *driver)
{
    struct workload_batch batch = workload_as_batch(driver->workload);
    cufftHandle plan;
    CUFFT_REQUIRE(cufftPlanMany(&plan, batch.rank, batch.lengths, NULL, 1, 0, NULL, 1, 0,
                                batch.is_real ? CUFFT_R2C : CUFFT_C2C, batch.count));
    return plan;
}

void driver_plan(struct driver *driver, uint64_t depth)
{
    const struct workload *workload = driver->workload;
    int lowest, highest;
    CUDA_REQUIRE(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    driver->depth = depth;
    driver->lanes = program_allocate(depth, sizeof *driver->lanes);
    for (struct lane *lane = driver->lanes; lane < driver->lanes + depth; lane++) {
        CUDA_REQUIRE(cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking,
                                                  workload->is_mapped ? highest : lowest));
        lane->plan = make_plan(driver);
        CUFFT_REQUIRE(cufftSetStream(lane->plan, lane->stream));
        CUDA_REQUIRE(cudaMalloc(&lane->input, workload->inputs.bytes));
        CUDA_REQUIRE(cudaMalloc(&lane->output, workload->outputs.bytes));
    }
    /* Planning fills its tables on the default stream, for which the lanes do not wait. */
    CUDA_REQUIRE(cudaStreamSynchronize(NULL));
}

static void transform(const struct driver *driver, cufftHandle plan, void *input, void *output)
{
    if (driver->workload->spec.transform == FFTD_RFFT)
        CUFFT_REQUIRE(cufftExecR2C(plan, input, output));
    else
        CUFFT_REQUIRE(cufftExecC2C(plan, input, output, CUFFT_FORWARD));
}

void driver_submit(struct driver *driver, uint64_t buffer, bool is_warm_up)
{
    (void)is_warm_up;
    const struct arrays *inputs = &driver->workload->inputs, *outputs = &driver->workload->outputs;
    struct lane *lane = &driver->lanes[driver->submitted++ % driver->depth];
    lane->buffer = buffer;
    if (driver->workload->is_mapped) {
        transform(driver, lane->plan, inputs->at[buffer], outputs->at[buffer]);
        return;
    }
    CUDA_REQUIRE(cudaMemcpyAsync(lane->input, inputs->at[buffer], inputs->bytes,
                                 cudaMemcpyHostToDevice, lane->stream));
    transform(driver, lane->plan, lane->input, lane->output);
    CUDA_REQUIRE(cudaMemcpyAsync(outputs->at[buffer], lane->output, outputs->bytes,
                                 cudaMemcpyDeviceToHost, lane->stream));
}

uint64_t driver_finish(struct driver *driver)
{
    const struct lane *lane = &driver->lanes[driver->finished++ % driver->depth];
    CUDA_REQUIRE(cudaStreamSynchronize(lane->stream));
    return lane->buffer;
}

void driver_print(const struct driver *driver)
{
    (void)driver;
}
