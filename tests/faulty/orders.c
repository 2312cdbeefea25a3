#include "tests/faulty/orders.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/cpu/compute.h"
#include "protocol/common/clock.h"
#include "tests/faulty/mailboxes.h"

struct device_event {
    uint64_t recorded;
    _Atomic uint64_t happened;
    uint64_t time;
};

int orders_event_create(struct device *device, bool timed, struct device_event **event,
                        struct fault *fault)
{
    if (device_inject(device, __func__, FAULT_NO_MEMORY, fault))
        return fault->code;
    *event = calloc(1, sizeof **event);
    return *event ? 0 : fault_no_memory(fault);
}

void orders_event_destroy(struct device *device, struct device_event *event)
{
    free(event);
}

void orders_attach(struct device *device)
{
    device_is_dropped(device, __func__);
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

void orders_copy(struct device *device, enum queue queue, const struct device_copy *rows)
{
    if (!device_is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_copy, .copy = *rows });
}

static void do_move(struct device *device, const struct order *order)
{
    cpu_move(&order->moves);
}

void orders_move(struct device *device, enum queue queue, const struct moves *moves)
{
    if (!device_is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_move, .moves = *moves });
}

void orders_zero(struct device *device, enum queue queue, void *memory, uint64_t bytes)
{
    orders_copy(device, queue, &(struct device_copy){ .target = memory, .width = bytes });
}

static void do_stage(struct device *device, const struct order *order)
{
    cpu_stage(&order->stage);
}

void orders_stage(struct device *device, enum queue queue, const struct stage *stage)
{
    if (!device_is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_stage, .stage = *stage });
}

static void do_gather(struct device *device, const struct order *order)
{
    cpu_gather(&order->gather);
}

void orders_gather(struct device *device, enum queue queue, const struct gather *gather)
{
    if (!device_is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_gather, .gather = *gather });
}

static void do_evaluation(struct device *device, const struct order *order)
{
    cpu_evaluate(&order->evaluation);
}

void orders_evaluation(struct device *device, enum queue queue, const struct evaluation *pass)
{
    if (!device_is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_evaluation, .evaluation = *pass });
}

static void do_programs(struct device *device, const struct order *order)
{
    mailboxes_serve(device, &order->programs);
}

void orders_run_programs(struct device *device, enum queue queue, const struct programs *programs)
{
    if (mailboxes_have_fft(programs, script.error_length))
        fault_set(&device->first_failure, FAULT_FAILED, "the FFT failed on command");
    else if (!device_is_dropped(device, __func__))
        add(device, queue, (struct order){ .carry_out = do_programs, .programs = *programs });
}

static void do_bandwidth_test(struct device *device, const struct order *order)
{
    cpu_bandwidth_test(&order->bandwidth_test);
}

void orders_bandwidth_test(struct device *device, enum queue queue,
                           const struct bandwidth_test *test)
{
    if (!device_is_dropped(device, __func__))
        add(device, queue,
            (struct order){ .carry_out = do_bandwidth_test, .bandwidth_test = *test });
}

static bool has_blank_spare_rows(const struct order *order)
{
    const struct fft_key *key = &order->fft.plan->key;
    const char *rows = order->fft.input;
    uint64_t row_bytes = fft_array_bytes(key, false);
    const char *spare = rows + order->fft.count * row_bytes;
    uint64_t bytes = (key->count - order->fft.count) * row_bytes;
    return bytes == 0 || (spare[0] == 0 && memcmp(spare, spare + 1, bytes - 1) == 0);
}

static void do_fft(struct device *device, const struct order *order)
{
    const struct device_fft *fft = order->fft.plan;
    uint64_t points = fft_points(&fft->key);
    assert(has_blank_spare_rows(order));
    if (order->fft.work)
        memcpy(order->fft.work, (const void *)&order, sizeof(void *));
    device_rest(script.delay_us * NS_PER_US);
    device_hang_if(points == script.stall_length);
    if (points == script.lose_length)
        device->is_lost = true;
    cpu_fft_run(fft->cpu, order->fft.input, order->fft.output, fft->key.count);
    if (points == script.wrong_length || script.wrong_devices >> device->index & 1)
        *(float *)order->fft.output += 1;
    if (fft->key.kind == FFT_TO_REAL)
        memset(order->fft.input, DEVICE_POISON, fft->key.count * fft_array_bytes(&fft->key, false));
    assert(!order->fft.work || memcmp(order->fft.work, (const void *)&order, sizeof(void *)) == 0);
}

void orders_fft_run(struct device *device, enum queue queue, struct device_fft *fft, void *input,
                    void *output, void *work, uint64_t count)
{
    assert(count <= fft->key.count && input != output);
    assert(((uintptr_t)input | (uintptr_t)output) % FFT_ALIGNMENT == 0);
    /* The zeroing may be the call that was dropped. */
    if (device->first_failure.code)
        count = fft->key.count;
    if (fft_points(&fft->key) == script.error_length)
        fault_set(&device->first_failure, FAULT_FAILED, "the FFT failed on command");
    else if (!device_is_dropped(device, __func__))
        add(device, queue,
            (struct order){ .carry_out = do_fft, .fft = { fft, input, output, work, count } });
}

static void do_record(struct device *device, const struct order *order)
{
    pthread_mutex_lock(&device->lock);
    order->mark.event->time = clock_ns();
    order->mark.event->happened = order->mark.generation;
    pthread_cond_broadcast(&device->has_marked);
    pthread_mutex_unlock(&device->lock);
}

void orders_event_record(struct device *device, enum queue queue, struct device_event *event)
{
    if (!script.calls_lose || !device_is_dropped(device, __func__))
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

void orders_event_await(struct device *device, enum queue queue, struct device_event *event)
{
    if (!script.calls_lose || !device_is_dropped(device, __func__))
        add(device, queue,
            (struct order){ .carry_out = do_await, .mark = { event, event->recorded } });
}

int orders_check(struct device *device, struct fault *fault)
{
    int code = device->first_failure.code;
    if (code)
        *fault = device->first_failure;
    if (code != FAULT_DEVICE_LOST)
        device->first_failure.code = 0;
    return code;
}

int orders_event_query(struct device *device, struct device_event *event, struct fault *fault)
{
    bool has_happened = event->happened == event->recorded;
    if (has_happened && script.calls_lose &&
        device_inject(device, __func__, FAULT_DEVICE_LOST, fault))
        return fault->code;
    if (device->is_lost)
        return fault_set(fault, FAULT_DEVICE_LOST, "the device was lost on command");
    return has_happened ? 0 : FAULT_BUSY;
}

uint64_t orders_event_elapsed_ns(struct device *device, struct device_event *from,
                                 struct device_event *to)
{
    return to->time - from->time;
}
