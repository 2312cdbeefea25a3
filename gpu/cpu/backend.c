/* The CPU backend. Work is done as it is queued, so every event has already happened. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/cpu/compute.h"
#include "gpu/cpu/fft.h"
#include "gpu/cpu/team.h"
#include "protocol/common/clock.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct device {
    char has_no_state;
};

/* For check(). Workers share the device, and each has a thread. */
static _Thread_local struct fault first_failure;

struct device_event {
    uint64_t time;
};

static int start(unsigned threads, unsigned *device_count, struct fault *fault)
{
    *device_count = 1;
    return cpu_start(threads, fault);
}

static int open_device(unsigned index, struct device **device, struct device_info *info,
                       struct fault *fault)
{
    static struct device host;
    *device = &host;
    *info = (struct device_info){
        .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .is_host = true,
    };
    snprintf(info->name, sizeof info->name, "CPU (FFTW, %u thread%s)", team_size(),
             team_size() == 1 ? "" : "s");
    return 0;
}

static void ignore_device(struct device *device)
{
}

static int pin(struct device *device, void *memory, uint64_t bytes, struct fault *fault)
{
    return 0;
}

static void unpin(struct device *device, void *memory)
{
}

static int fft_create(struct device *device, const struct fft_key *key, struct device_fft **fft,
                      uint64_t *work_bytes, struct fault *fault)
{
    struct cpu_fft *made;
    int code = cpu_fft_create(key, &made, fault);
    *fft = (struct device_fft *)made;
    *work_bytes = 0;
    return code;
}

static void fft_destroy(struct device *device, struct device_fft *fft)
{
    cpu_fft_destroy((struct cpu_fft *)fft);
}

static int allocate(struct device *device, uint64_t bytes, void **memory, struct fault *fault)
{
    return cpu_allocate(bytes, memory, fault);
}

static void release(struct device *device, void *memory)
{
    free(memory);
}

static int write_memory(struct device *device, void *target, const void *source, uint64_t bytes,
                        struct fault *fault)
{
    memcpy(target, source, bytes);
    return 0;
}

static int event_create(struct device *device, bool timed, struct device_event **event,
                        struct fault *fault)
{
    *event = calloc(1, sizeof **event);
    return *event ? 0 : fault_no_memory(fault);
}

static void event_destroy(struct device *device, struct device_event *event)
{
    free(event);
}

static void copy(struct device *device, enum queue queue, const struct device_copy *rows)
{
    cpu_copy(rows);
}

static void move(struct device *device, enum queue queue, const struct moves *moves)
{
    cpu_move(moves);
}

static void zero(struct device *device, enum queue queue, void *memory, uint64_t bytes)
{
    memset(memory, 0, bytes);
}

static void run_stage(struct device *device, enum queue queue, const struct stage *stage)
{
    cpu_stage(stage);
}

static void run_gather(struct device *device, enum queue queue, const struct gather *gather)
{
    cpu_gather(gather);
}

static void run_evaluation(struct device *device, enum queue queue, const struct evaluation *pass)
{
    cpu_evaluate(pass);
}

static void run_bandwidth_test(struct device *device, enum queue queue,
                               const struct bandwidth_test *test)
{
    cpu_bandwidth_test(test);
}

static void fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                    void *output, void *work, uint64_t count)
{
    if (!first_failure.code && !cpu_fft_check_room((struct cpu_fft *)fft, &first_failure))
        cpu_fft_run((struct cpu_fft *)fft, input, output, count);
}

static void event_record(struct device *device, enum queue queue, struct device_event *event)
{
    event->time = clock_ns();
}

static void event_await(struct device *device, enum queue queue, struct device_event *event)
{
}

static int check(struct device *device, struct fault *fault)
{
    if (!first_failure.code)
        return 0;
    *fault = first_failure;
    first_failure.code = 0;
    return fault->code;
}

static int event_query(struct device *device, struct device_event *event, struct fault *fault)
{
    return 0;
}

static uint64_t event_elapsed_ns(struct device *device, struct device_event *from,
                                 struct device_event *to)
{
    return to->time - from->time;
}

const struct backend fftd_backend = {
    .version = FFTD_VERSION,
    .name = "cpu",
    .start = start,
    .stop = cpu_stop,
    .open = open_device,
    .close = ignore_device,
    .pin = pin,
    .unpin = unpin,
    .fft_bytes = cpu_fft_bytes,
    .fft_create = fft_create,
    .fft_destroy = fft_destroy,
    .allocate = allocate,
    .release = release,
    .write = write_memory,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .attach = ignore_device,
    .copy = copy,
    .move = move,
    .zero = zero,
    .stage = run_stage,
    .gather = run_gather,
    .evaluate = run_evaluation,
    .bandwidth_test = run_bandwidth_test,
    .fft_run = fft_run,
    .event_record = event_record,
    .event_await = event_await,
    .check = check,
    .event_query = event_query,
    .event_elapsed_ns = event_elapsed_ns,
};
