/* Times bare copies from malloc's memory to the first GPU and back, through small pinned slices:
 * the limit for a job in ordinary memory.
 *
 *     bench_staged_copies --bytes N [--threads N] [--runs N] [--seed N]
 *
 * Each thread copies in and out by turns, and has several slices on their way meanwhile. Every run
 * is checked. Memory and threads are left to the end of the process. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/programs/cuda_require.h"
#include "tests/bench/programs/samples.h"

#define SLICE_BYTES (UINT64_C(256) << 10)
#define SLICES_PER_THREAD 4

struct slice {
    cudaStream_t stream;
    void *up, *device, *down;
    uint64_t offset, bytes; /* of the samples on their way; no bytes: none */
};

struct copier {
    struct trip *trip;
    struct slice slices[SLICES_PER_THREAD];
};

struct trip {
    uint64_t bytes, threads;
    char *input, *output;
    struct copier *copiers;    /* the first is the main thread's */
    pthread_barrier_t barrier; /* all pass it at the start and at the end of a run */
    _Atomic uint64_t next;     /* the first byte that no thread has taken */
};

static void start_slice(struct trip *trip, struct slice *slice)
{
    slice->offset = atomic_fetch_add(&trip->next, SLICE_BYTES);
    uint64_t left = slice->offset < trip->bytes ? trip->bytes - slice->offset : 0;
    slice->bytes = left < SLICE_BYTES ? left : SLICE_BYTES;
    if (!slice->bytes)
        return;
    memcpy(slice->up, trip->input + slice->offset, slice->bytes);
    CUDA_REQUIRE(cudaMemcpyAsync(slice->device, slice->up, slice->bytes, cudaMemcpyHostToDevice,
                                 slice->stream));
    CUDA_REQUIRE(cudaMemcpyAsync(slice->down, slice->device, slice->bytes, cudaMemcpyDeviceToHost,
                                 slice->stream));
}

static void copy_slices(struct copier *copier)
{
    struct trip *trip = copier->trip;
    pthread_barrier_wait(&trip->barrier);
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (int i = 0; i < SLICES_PER_THREAD; i++) {
            struct slice *slice = &copier->slices[i];
            if (slice->bytes) {
                CUDA_REQUIRE(cudaStreamSynchronize(slice->stream));
                memcpy(trip->output + slice->offset, slice->down, slice->bytes);
            }
            start_slice(trip, slice);
            is_busy |= slice->bytes > 0;
        }
    }
    pthread_barrier_wait(&trip->barrier);
}

/* Like libfftd's copy threads, it sleeps between runs, so that no run pays for its start. */
static _Noreturn void *help(void *copier)
{
    CUDA_REQUIRE(cudaSetDevice(0));
    for (;;)
        copy_slices(copier);
}

static void open_slice(struct slice *slice)
{
    CUDA_REQUIRE(cudaStreamCreateWithFlags(&slice->stream, cudaStreamNonBlocking));
    CUDA_REQUIRE(cudaHostAlloc(&slice->up, SLICE_BYTES, cudaHostAllocDefault));
    CUDA_REQUIRE(cudaHostAlloc(&slice->down, SLICE_BYTES, cudaHostAllocDefault));
    CUDA_REQUIRE(cudaMalloc(&slice->device, SLICE_BYTES));
}

static void open_trip(struct trip *trip, uint64_t seed)
{
    trip->input = program_allocate(1, trip->bytes);
    trip->output = program_allocate(1, trip->bytes);
    samples_fill(&(struct arrays){ &trip->input, 1, trip->bytes }, SAMPLES_BYTE, seed);

    CUDA_REQUIRE(cudaSetDevice(0));
    if (pthread_barrier_init(&trip->barrier, NULL, (unsigned)trip->threads) != 0)
        program_fail("--threads: %" PRIu64 " are too many", trip->threads);
    trip->copiers = program_allocate(trip->threads, sizeof *trip->copiers);
    for (uint64_t index = 0; index < trip->threads; index++) {
        struct copier *copier = &trip->copiers[index];
        copier->trip = trip;
        for (int i = 0; i < SLICES_PER_THREAD; i++)
            open_slice(&copier->slices[i]);
        pthread_t thread;
        if (index > 0 && pthread_create(&thread, NULL, help, copier) != 0)
            program_fail("cannot start a copying thread");
    }
}

/* Poisons for the next run, as a job's program does, so that neither starts with a warm cache. */
static double time_run(struct trip *trip)
{
    trip->next = 0;
    double start = program_seconds();
    copy_slices(&trip->copiers[0]);
    double seconds = program_seconds() - start;
    if (memcmp(trip->input, trip->output, trip->bytes) != 0)
        program_fail("wrong result: what came back differs from what was sent");
    samples_poison(&(struct arrays){ &trip->output, 1, trip->bytes });
    return seconds;
}

int main(int argc, char **argv)
{
    static struct trip trip = { .threads = 1 };
    uint64_t runs = 1, seed = 1, run = 0;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "bytes", .number = &trip.bytes },
                                              { "threads", .number = &trip.threads },
                                              { "runs", .number = &runs },
                                              { "seed", .number = &seed },
                                              { 0 } });
    if (!trip.bytes)
        program_fail("--bytes is missing");
    open_trip(&trip, seed);
    time_run(&trip);

    double *seconds = program_allocate(runs, sizeof *seconds);
    for (; program_await_turn(run, runs); run++)
        seconds[run] = time_run(&trip);

    printf("{");
    program_print_times("runs_s", seconds, run);
    printf("\"run_bytes\": %" PRIu64 "}\n", trip.bytes);
    free(seconds);
    return EXIT_SUCCESS;
}
