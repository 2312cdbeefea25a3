/* A backend for tests: FFTW behind the manners of a GPU. Its plans have fixed counts and work
 * areas, its memory starts out poisoned, and it aborts on a misuse that would corrupt a result on a
 * GPU. */
#include <assert.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/cpu/compute.h"
#include "gpu/cpu/fft.h"
#include "protocol/clock.h"
#include "protocol/sizes.h"
#include "tests/faulty/queues.h"
#include "tests/faulty/script.h"
#include "tests/faulty/trigger.h"

#define DEVICE_BYTES (UINT64_C(16) << 30)
#define POISON 0xff
#define POISONED_BYTES (4 * MIB)
#define WORK_BYTES 256

struct device {
    struct queues queues;
    pthread_mutex_t lock;
    pthread_cond_t has_marked;
    _Atomic uint64_t allocated;
    atomic_bool is_lost;
    struct fault first_failure;
};

struct device_event {
    uint64_t recorded;
    _Atomic uint64_t happened;
    uint64_t time;
};

struct device_fft {
    struct fft_key key;
    struct cpu_fft *cpu;
};

static struct script script;
static struct trigger *trigger;

static int inject(struct device *device, const char *call, int code, struct fault *fault)
{
    if (!trigger_fires(trigger, call, 0))
        return 0;
    if (script.calls_lose && device) {
        device->is_lost = true;
        code = FAULT_DEVICE_LOST;
    }
    return fault_set(fault, code, "%s failed on command", call);
}

/* For a call that only queues work, which is then not done. */
static bool is_dropped(struct device *device, const char *call)
{
    struct fault fault;
    if (!inject(device, call, FAULT_FAILED, &fault))
        return false;
    if (!device->first_failure.code)
        device->first_failure = fault;
    return true;
}

static void rest(uint64_t ns)
{
    struct timespec time = clock_timespec(ns);
    if (ns)
        nanosleep(&time, NULL);
}

static void hang_if(bool is_wanted)
{
    if (is_wanted)
        for (;;)
            pause();
}

static int start(unsigned threads, unsigned *device_count, struct fault *fault)
{
    trigger = trigger_open("FFTD_FAULTY_CALLS");
    if (script_read(&script, fault) || inject(NULL, __func__, FAULT_FAILED, fault))
        return fault->code;
    *device_count = (unsigned)script.devices;
    if (script.devices == 0)
        return fault_set(fault, FAULT_FAILED, "the driver has no device yet");
    return cpu_start(threads, fault);
}

static void close_device(struct device *device)
{
    queues_stop(&device->queues);
    free(device);
}

static int open_device(unsigned index, struct device **result, struct device_info *info,
                       struct fault *fault)
{
    if (inject(NULL, __func__, FAULT_FAILED, fault))
        return fault->code;
    struct device *device = malloc(sizeof *device);
    if (!device)
        return fault_no_memory(fault);
    *device = (struct device){ .lock = PTHREAD_MUTEX_INITIALIZER,
                               .has_marked = PTHREAD_COND_INITIALIZER };
    if (queues_start(&device->queues, device, fault)) {
        close_device(device);
        return fault->code;
    }
    *info = (struct device_info){ .memory_bytes = DEVICE_BYTES, .fixes_count = true };
    snprintf(info->name, sizeof info->name, "Faulty device %u", index);
    *result = device;
    return 0;
}

static int pin(struct device *device, void *memory, uint64_t bytes, struct fault *fault)
{
    return inject(device, __func__, FAULT_NO_MEMORY, fault);
}

static void unpin(struct device *device, void *memory)
{
}

static bool may_compile(const struct fft_key *key)
{
    return fft_points(key) > script.compile_above;
}

static int fft_create(struct device *device, const struct fft_key *key, struct device_fft **result,
                      uint64_t *work_bytes, struct fault *fault)
{
    rest(script.plan_ms * NS_PER_MS);
    hang_if(fft_points(key) == script.hang_length);
    if (fft_points(key) == script.crash_length)
        raise(SIGKILL);
    if (fft_points(key) == script.refuse_length)
        return fault_set(fault, FAULT_FAILED, "the plan was refused on command");
    /* The two codes take different ways, so each gets some of the plans. */
    if (inject(device, __func__, key->count % 4 ? FAULT_FAILED : FAULT_NO_MEMORY, fault))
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
    if (inject(device, __func__, FAULT_NO_MEMORY, fault) || cpu_allocate(bytes, memory, fault))
        return fault->code;
    memset(*memory, POISON, smaller(bytes, POISONED_BYTES));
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
    if (inject(device, __func__, FAULT_FAILED, fault))
        return fault->code;
    memcpy(target, source, bytes);
    return 0;
}

static int event_create(struct device *device, bool timed, struct device_event **event,
                        struct fault *fault)
{
    if (inject(device, __func__, FAULT_NO_MEMORY, fault))
        return fault->code;
    *event = calloc(1, sizeof **event);
    return *event ? 0 : fault_no_memory(fault);
}

static void event_destroy(struct device *device, struct device_event *event)
{
    free(event);
}

static void attach(struct device *device)
{
    is_dropped(device, __func__);
}

static void add(struct device *device, enum queue queue, struct order order)
{
    if (!queues_add(&device->queues, queue, &order))
        fault_set(&device->first_failure, FAULT_DEVICE_LOST, "an order was lost");
}

static void do_copy(struct device *device, const struct order *order)
{
    if (order->copy.source)
        cpu_copy(&order->copy);
    else
        memset(order->copy.target, 0, order->copy.width);
}

static void copy(struct device *device, enum queue queue, const struct device_copy *rows)
{
    if (!is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_copy, .copy = *rows });
}

static void do_move(struct device *device, const struct order *order)
{
    cpu_move(order->move.list, order->move.count);
}

static void move(struct device *device, enum queue queue, const struct move *moves, uint32_t count)
{
    if (!is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_move, .move = { moves, count } });
}

static void zero(struct device *device, enum queue queue, void *memory, uint64_t bytes)
{
    copy(device, queue, &(struct device_copy){ .target = memory, .width = bytes });
}

static void do_stage(struct device *device, const struct order *order)
{
    cpu_stage(&order->stage);
}

static void run_stage(struct device *device, enum queue queue, const struct stage *stage)
{
    if (!is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_stage, .stage = *stage });
}

static void do_drill(struct device *device, const struct order *order)
{
    cpu_drill(&order->drill);
}

static void run_drill(struct device *device, enum queue queue, const struct drill *drill)
{
    if (!is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_drill, .drill = *drill });
}

static void do_fft(struct device *device, const struct order *order)
{
    const struct device_fft *fft = order->fft.plan;
    uint64_t points = fft_points(&fft->key);
    if (order->fft.work)
        memcpy(order->fft.work, (const void *)&order, sizeof(void *));
    rest(script.delay_us * NS_PER_US);
    hang_if(points == script.stall_length);
    if (points == script.lose_length)
        device->is_lost = true;
    cpu_fft_run(fft->cpu, order->fft.input, order->fft.output, fft->key.count);
    if (points == script.wrong_length)
        *(float *)order->fft.output += 1;
    if (fft->key.kind == FFT_TO_REAL)
        memset(order->fft.input, POISON, fft->key.count * fft_array_bytes(&fft->key, false));
    assert(!order->fft.work || memcmp(order->fft.work, (const void *)&order, sizeof(void *)) == 0);
}

static void fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                    void *output, void *work, uint64_t count)
{
    assert(count <= fft->key.count && input != output);
    assert(((uintptr_t)input | (uintptr_t)output) % FFT_ALIGNMENT == 0);
    if (fft_points(&fft->key) == script.error_length)
        fault_set(&device->first_failure, FAULT_FAILED, "the FFT failed on command");
    else if (!is_dropped(device, __func__))
        add(device, queue,
            (struct order){ .carry_out = do_fft, .fft = { fft, input, output, work } });
}

static void do_record(struct device *device, const struct order *order)
{
    pthread_mutex_lock(&device->lock);
    order->mark.event->time = clock_ns();
    order->mark.event->happened = order->mark.generation;
    pthread_cond_broadcast(&device->has_marked);
    pthread_mutex_unlock(&device->lock);
}

static void event_record(struct device *device, enum queue queue, struct device_event *event)
{
    if (!script.calls_lose || !is_dropped(device, __func__))
        add(device, queue,
            (struct order){ .carry_out = do_record, .mark = { event, ++event->recorded } });
}

static void do_await(struct device *device, const struct order *order)
{
    pthread_mutex_lock(&device->lock);
    while (order->mark.event->happened < order->mark.generation)
        pthread_cond_wait(&device->has_marked, &device->lock);
    pthread_mutex_unlock(&device->lock);
}

static void event_await(struct device *device, enum queue queue, struct device_event *event)
{
    if (!script.calls_lose || !is_dropped(device, __func__))
        add(device, queue,
            (struct order){ .carry_out = do_await, .mark = { event, event->recorded } });
}

static int check(struct device *device, struct fault *fault)
{
    int code = device->first_failure.code;
    if (code)
        *fault = device->first_failure;
    if (code != FAULT_DEVICE_LOST)
        device->first_failure.code = 0;
    return code;
}

static int event_query(struct device *device, struct device_event *event, struct fault *fault)
{
    bool has_happened = event->happened == event->recorded;
    if (has_happened && script.calls_lose && inject(device, __func__, FAULT_DEVICE_LOST, fault))
        return fault->code;
    if (device->is_lost)
        return fault_set(fault, FAULT_DEVICE_LOST, "the device was lost on command");
    return has_happened ? 0 : FAULT_BUSY;
}

static uint64_t event_elapsed_ns(struct device *device, struct device_event *from,
                                 struct device_event *to)
{
    return to->time - from->time;
}

const struct backend fftd_backend = {
    .version = FFTD_VERSION,
    .name = "faulty",
    .start = start,
    .stop = cpu_stop,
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
    .write = write_memory,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .attach = attach,
    .copy = copy,
    .move = move,
    .zero = zero,
    .stage = run_stage,
    .drill = run_drill,
    .fft_run = fft_run,
    .event_record = event_record,
    .event_await = event_await,
    .check = check,
    .event_query = event_query,
    .event_elapsed_ns = event_elapsed_ns,
};
