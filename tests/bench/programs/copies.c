/* Times bare copies between pinned memfds and the first GPU: the limit that the link sets.
 *
 *     bench_copies --up BYTES [--down BYTES] [--count N] [--buffers N] [--runs N] [--seed N]
 *
 * A run is `count` uploads on one stream beside `count` downloads on another, and nothing orders
 * the two streams. They cycle through `buffers` arrays in host memory (default: one each). Either
 * direction may be left out. Memory is left to the end of the process. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/programs/cuda_require.h"
#include "tests/bench/programs/gpu_traces.h"
#include "tests/bench/programs/parallel.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

struct direction {
    uint64_t bytes; /* of one copy; 0: none */
    struct arrays host;
    void *device;
    cudaStream_t stream;
};

struct link {
    struct direction up, down;
    uint64_t count;
    char *downloaded; /* what each download should bring */
};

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

static void open_direction(struct direction *direction, uint64_t buffers, uint64_t seed)
{
    if (!direction->bytes)
        return;
    CUDA_REQUIRE(cudaStreamCreateWithFlags(&direction->stream, cudaStreamNonBlocking));
    CUDA_REQUIRE(cudaMalloc(&direction->device, direction->bytes));
    direction->host = map_arrays(buffers, direction->bytes);
    /* All cores touch the pages first, or pinning would allocate them on one. */
    samples_fill(&direction->host, SAMPLES_FLOAT, seed);
    for (uint64_t i = 0; i < buffers; i++)
        CUDA_REQUIRE(cudaHostRegister(direction->host.at[i], direction->host.bytes, 0));
}

static void open_link(struct link *link, uint64_t buffers, uint64_t seed)
{
    CUDA_REQUIRE(cudaSetDevice(0));
    open_direction(&link->up, buffers, seed);
    open_direction(&link->down, buffers, ~seed);
    if (!link->down.bytes)
        return;
    link->downloaded = program_allocate(1, link->down.bytes);
    memcpy(link->downloaded, link->down.host.at[0], link->down.bytes);
    CUDA_REQUIRE(
        cudaMemcpy(link->down.device, link->downloaded, link->down.bytes, cudaMemcpyHostToDevice));
}

static void poison(const struct link *link)
{
    samples_poison(&link->down.host);
    if (link->up.bytes)
        CUDA_REQUIRE(cudaMemset(link->up.device, SAMPLES_POISON_BYTE, link->up.bytes));
    /* The two streams do not wait for the default one. */
    CUDA_REQUIRE(cudaDeviceSynchronize());
}

static double time_run(const struct link *link)
{
    const struct direction *up = &link->up, *down = &link->down;
    double start = program_seconds();
    for (uint64_t i = 0; i < link->count; i++) {
        if (up->host.count)
            CUDA_REQUIRE(cudaMemcpyAsync(up->device, up->host.at[i % up->host.count], up->bytes,
                                         cudaMemcpyHostToDevice, up->stream));
        if (down->host.count)
            CUDA_REQUIRE(cudaMemcpyAsync(down->host.at[i % down->host.count], down->device,
                                         down->bytes, cudaMemcpyDeviceToHost, down->stream));
    }
    CUDA_REQUIRE(cudaDeviceSynchronize());
    return program_seconds() - start;
}

static void check_download(void *context, uint64_t index)
{
    const struct link *link = context;
    if (memcmp(link->down.host.at[index], link->downloaded, link->down.bytes) != 0)
        program_fail("wrong result in download %" PRIu64, index);
}

static void check(struct link *link)
{
    const struct direction *up = &link->up;
    parallel_for(link->down.host.count, check_download, link);
    if (!up->bytes)
        return;
    char *copy = program_allocate(1, up->bytes);
    CUDA_REQUIRE(cudaMemcpy(copy, up->device, up->bytes, cudaMemcpyDeviceToHost));
    if (memcmp(copy, up->host.at[(link->count - 1) % up->host.count], up->bytes) != 0)
        program_fail("wrong result in the last upload");
    free(copy);
}

int main(int argc, char **argv)
{
    static struct link link = { .count = 1 };
    uint64_t buffers = UINT64_MAX, runs = 1, seed = 1, run = 0;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "up", .number = &link.up.bytes },
                                              { "down", .number = &link.down.bytes },
                                              { "count", .number = &link.count },
                                              { "buffers", .number = &buffers },
                                              { "runs", .number = &runs },
                                              { "seed", .number = &seed },
                                              { 0 } });
    if (!link.up.bytes && !link.down.bytes)
        program_fail("--up or --down is missing");
    open_link(&link, buffers < link.count ? buffers : link.count, seed);
    time_run(&link);
    poison(&link);

    double *seconds = program_allocate(runs, sizeof *seconds);
    for (; program_await_turn(run, runs); run++)
        seconds[run] = time_run(&link);
    check(&link);

    printf("{\"run_bytes\": %" PRIu64 ", ",
           link.count * (link.up.bytes ? link.up.bytes : link.down.bytes));
    program_print_times("runs_s", seconds, run);
    /* Shows what the count is for a process that does hold GPU memory. */
    printf("\"gpu_traces\": %u}\n", gpu_traces_count());
    free(seconds);
    return EXIT_SUCCESS;
}
