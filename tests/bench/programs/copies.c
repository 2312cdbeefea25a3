/* Times bare copies between pinned memfds and the first GPU: the limit that the link sets.
 *
 *     bench_copies --up BYTES --down BYTES [--count N] [--runs N] [--seed N] [--each-alone]
 *
 * A run is `count` uploads on one stream beside `count` downloads on another, each with host memory
 * of its own, and nothing orders the two streams. --each-alone also times each direction alone.
 * Memory is left to the end of the process. */
#include <cuda_runtime_api.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/programs/gpu_traces.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

#define REQUIRE(call) require(call, #call)

enum direction { UP = 1, DOWN = 2 };

struct link {
    uint64_t up_bytes, down_bytes;  /* of one copy */
    struct arrays sources, targets; /* each holds a copy of either size, for the checks */
    void *device_target, *device_source;
    cudaStream_t up_stream, down_stream;
};

static void require(cudaError_t result, const char *call)
{
    if (result != cudaSuccess)
        program_fail("%s: %s", call, cudaGetErrorString(result));
}

static struct arrays map_arrays(uint64_t count, uint64_t least_bytes)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    struct arrays arrays = { program_allocate(count, sizeof(char *)), count,
                             (least_bytes + page - 1) / page * page };
    for (uint64_t i = 0; i < count; i++) {
        int memfd = memfd_create("bench_copies", MFD_CLOEXEC);
        if (memfd < 0 || ftruncate(memfd, (off_t)arrays.bytes) != 0)
            program_fail("making a memfd: %s", strerror(errno));
        arrays.at[i] = mmap(NULL, arrays.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
        if (arrays.at[i] == MAP_FAILED)
            program_fail("mapping a memfd: %s", strerror(errno));
        close(memfd);
    }
    return arrays;
}

static void open_link(struct link *link, uint64_t count, uint64_t seed)
{
    REQUIRE(cudaSetDevice(0));
    REQUIRE(cudaStreamCreateWithFlags(&link->up_stream, cudaStreamNonBlocking));
    REQUIRE(cudaStreamCreateWithFlags(&link->down_stream, cudaStreamNonBlocking));
    REQUIRE(cudaMalloc(&link->device_target, link->up_bytes));
    REQUIRE(cudaMalloc(&link->device_source, link->down_bytes));

    uint64_t bytes = link->up_bytes > link->down_bytes ? link->up_bytes : link->down_bytes;
    link->sources = map_arrays(count, bytes);
    link->targets = map_arrays(count, bytes);
    /* All cores touch the pages first, or pinning would allocate them on one. */
    samples_fill(&link->sources, false, seed);
    samples_poison(&link->targets);
    for (uint64_t i = 0; i < count; i++) {
        REQUIRE(cudaHostRegister(link->sources.at[i], link->sources.bytes, 0));
        REQUIRE(cudaHostRegister(link->targets.at[i], link->targets.bytes, 0));
    }
    REQUIRE(cudaMemcpy(link->device_source, link->sources.at[0], link->down_bytes,
                       cudaMemcpyHostToDevice));
    REQUIRE(cudaDeviceSynchronize());
}

static double time_run(const struct link *link, unsigned directions)
{
    double start = program_seconds();
    for (uint64_t i = 0; i < link->sources.count; i++) {
        if (directions & UP)
            REQUIRE(cudaMemcpyAsync(link->device_target, link->sources.at[i], link->up_bytes,
                                    cudaMemcpyHostToDevice, link->up_stream));
        if (directions & DOWN)
            REQUIRE(cudaMemcpyAsync(link->targets.at[i], link->device_source, link->down_bytes,
                                    cudaMemcpyDeviceToHost, link->down_stream));
    }
    REQUIRE(cudaStreamSynchronize(link->up_stream));
    REQUIRE(cudaStreamSynchronize(link->down_stream));
    return program_seconds() - start;
}

static void check_download(void *context, uint64_t index)
{
    const struct link *link = context;
    if (memcmp(link->targets.at[index], link->sources.at[0], link->down_bytes) != 0)
        program_fail("wrong result in download %" PRIu64, index);
}

/* Overwrites the first download. */
static void check_last_upload(const struct link *link)
{
    char *copy = link->targets.at[0];
    memset(copy, SAMPLES_POISON_BYTE, link->up_bytes);
    REQUIRE(cudaMemcpy(copy, link->device_target, link->up_bytes, cudaMemcpyDeviceToHost));
    if (memcmp(copy, link->sources.at[link->sources.count - 1], link->up_bytes) != 0)
        program_fail("wrong result in the last upload");
}

static void measure(struct link *link, unsigned directions, uint64_t runs, const char *key)
{
    time_run(link, directions);
    samples_poison(&link->targets);
    REQUIRE(cudaMemset(link->device_target, SAMPLES_POISON_BYTE, link->up_bytes));
    /* The two streams do not wait for the default one. */
    REQUIRE(cudaDeviceSynchronize());

    double *seconds = program_allocate(runs, sizeof *seconds);
    for (uint64_t run = 0; run < runs; run++)
        seconds[run] = time_run(link, directions);
    if (directions & DOWN)
        parallel_for(link->targets.count, check_download, link);
    if (directions & UP)
        check_last_upload(link);
    program_print_times(key, seconds, runs);
    free(seconds);
}

int main(int argc, char **argv)
{
    static struct link link;
    uint64_t count = 1, runs = 1, seed = 1;
    bool each_alone = false;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "up", .number = &link.up_bytes },
                                              { "down", .number = &link.down_bytes },
                                              { "count", .number = &count },
                                              { "runs", .number = &runs },
                                              { "seed", .number = &seed },
                                              { "each-alone", .present = &each_alone },
                                              { 0 } });
    if (!link.up_bytes || !link.down_bytes)
        program_fail("--up or --down is missing");
    open_link(&link, count, seed);

    printf("{");
    if (each_alone) {
        measure(&link, UP, runs, "up_s");
        measure(&link, DOWN, runs, "down_s");
    }
    measure(&link, UP | DOWN, runs, "both_s");
    /* Shows what the count is for a process that does hold GPU memory. */
    printf("\"gpu_traces\": %u}\n", gpu_traces_count());
    return EXIT_SUCCESS;
}
