/* A backend for tests: FFTW behind the manners of a GPU. Its plans have fixed counts and work
 * areas, its memory starts out poisoned, and it aborts on a misuse that would corrupt a result on a
 * GPU. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/cpu/compute.h"
#include "gpu/plans/compiler.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "tests/faulty/mailboxes.h"
#include "tests/faulty/orders.h"

#define DEVICE_BYTES (UINT64_C(16) << 30)
#define POISONED_BYTES (4 * MIB)
#define WORK_BYTES 256

static int start(unsigned threads, unsigned *device_count, struct fault *fault)
{
    if (device_read_commands(fault) || device_inject(NULL, __func__, FAULT_FAILED, fault))
        return fault->code;
    *device_count = (unsigned)script.devices;
    if (script.devices == 0)
        return fault_set(fault, FAULT_FAILED, "the driver has no device yet");
    return cpu_start(threads, fault);
}

/* The bus counts down, as it may when CUDA puts the fastest first. */
static struct device_identity identify(unsigned index)
{
    struct device_identity identity;
    snprintf(identity.bus_id, sizeof identity.bus_id, "00000000:%02X:00.0",
             (uint8_t)(0xAF - index));
    snprintf(identity.uuid, sizeof identity.uuid, "GPU-%08x-abcd-0000-0000-000000000000", index);
    return identity;
}

static void close_device(struct device *device)
{
    queues_stop(&device->queues);
    free(device);
}

static int open_device(unsigned index, struct device **result, struct device_info *info,
                       struct fault *fault)
{
    if (device_inject(NULL, __func__, FAULT_FAILED, fault))
        return fault->code;
    bool is_helper = strcmp(program_invocation_name, COMPILER_NAME) == 0;
    if (script.closed_devices >> index & 1 || (script.exclusive && is_helper))
        return fault_set(fault, FAULT_FAILED, "device %u is closed on command", index);
    struct device *device = malloc(sizeof *device);
    if (!device)
        return fault_no_memory(fault);
    *device = (struct device){ .index = index,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .has_marked = PTHREAD_COND_INITIALIZER };
    if (queues_start(&device->queues, device, fault)) {
        close_device(device);
        return fault->code;
    }
    *info = (struct device_info){ .memory_bytes = DEVICE_BYTES,
                                  .most_programs = MOST_MAILBOXES,
                                  .fixes_count = true };
    snprintf(info->name, sizeof info->name, "Faulty device %u", index);
    *result = device;
    return 0;
}

static _Atomic uint64_t mapping_count;

static uint64_t mappings(void)
{
    return mapping_count;
}

static int pin(struct device *device, void *memory, uint64_t bytes, struct fault *fault)
{
    mapping_count++;
    return device_inject(device, __func__, FAULT_NO_MEMORY, fault);
}

static void unpin(struct device *device, void *memory)
{
    device_rest(script.unpin_ms * NS_PER_MS);
}

static bool may_compile(const struct fft_key *key)
{
    return fft_points(key) > script.compile_above;
}

static int fft_create(struct device *device, const struct fft_key *key, struct device_fft **result,
                      uint64_t *work_bytes, struct fault *fault)
{
    device_rest(script.plan_ms * NS_PER_MS);
    device_hang_if(fft_points(key) == script.hang_length);
    if (fft_points(key) == script.crash_length)
        raise(SIGKILL);
    if (fft_points(key) == script.refuse_length)
        return fault_set(fault, FAULT_FAILED, "the plan was refused on command");
    /* The two codes take different ways, so each gets some of the plans. */
    if (device_inject(device, __func__, key->count % 4 ? FAULT_FAILED : FAULT_NO_MEMORY, fault))
        return fault->code;
    struct device_fft *fft = malloc(sizeof *fft);
    if (fft ? cpu_fft_create(key, &fft->cpu, fault) : fault_no_memory(fault)) {
        free(fft);
        return fault->code;
    }
    fft->key = *key;
    *work_bytes = fft_points(key) & (fft_points(key) - 1) ? WORK_BYTES : 0;
    *result = fft;
    return 0;
}

static void fft_destroy(struct device *device, struct device_fft *fft)
{
    cpu_fft_destroy(fft->cpu);
    free(fft);
}

static int allocate(struct device *device, uint64_t bytes, void **memory, struct fault *fault)
{
    if (bytes > excess(script.memory, device->allocated))
        return fault_set(fault, FAULT_NO_MEMORY, "the device is out of memory");
    if (device_inject(device, __func__, FAULT_NO_MEMORY, fault) ||
        cpu_allocate(bytes, memory, fault))
        return fault->code;
    memset(*memory, DEVICE_POISON, smaller(bytes, POISONED_BYTES));
    mapping_count++;
    device->allocated += malloc_usable_size(*memory);
    return 0;
}

static void release(struct device *device, void *memory)
{
    device->allocated -= malloc_usable_size(memory);
    free(memory);
}

static int write_memory(struct device *device, void *target, const void *source, uint64_t bytes,
                        struct fault *fault)
{
    if (device_inject(device, __func__, FAULT_FAILED, fault))
        return fault->code;
    memcpy(target, source, bytes);
    return 0;
}

const struct backend fftd_backend = {
    .version = FFTD_VERSION,
    .name = "faulty",
    .start = start,
    .stop = cpu_stop,
    .identify = identify,
    .open = open_device,
    .close = close_device,
    .pin = pin,
    .unpin = unpin,
    .fft_bytes = cpu_fft_bytes,
    .may_compile = may_compile,
    .fft_create = fft_create,
    .fft_destroy = fft_destroy,
    .allocate = allocate,
    .release = release,
    .mappings = mappings,
    .write = write_memory,
    .event_create = orders_event_create,
    .event_destroy = orders_event_destroy,
    .attach = orders_attach,
    .copy = orders_copy,
    .move = orders_move,
    .zero = orders_zero,
    .stage = orders_stage,
    .gather = orders_gather,
    .evaluate = orders_evaluation,
    .run_programs = orders_run_programs,
    .bandwidth_test = orders_bandwidth_test,
    .fft_run = orders_fft_run,
    .event_record = orders_event_record,
    .event_await = orders_event_await,
    .check = orders_check,
    .event_query = orders_event_query,
    .event_elapsed_ns = orders_event_elapsed_ns,
};
