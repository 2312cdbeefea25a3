#include "gpu/probe/stopwatch.h"

#include <sched.h>
#include <stdlib.h>

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define RUNS 7

int stopwatch_open(struct stopwatch *watch, const struct backend *backend, unsigned index)
{
    *watch = (struct stopwatch){ .backend = backend };
    struct fault *fault = &watch->fault;
    if (backend->open(index, &watch->device, &watch->info, fault) ||
        backend->event_create(watch->device, true, &watch->start, fault) ||
        backend->event_create(watch->device, false, &watch->side, fault) ||
        backend->event_create(watch->device, true, &watch->end, fault))
        return fault->code;
    backend->attach(watch->device);
    return 0;
}

void stopwatch_close(struct stopwatch *watch)
{
    struct device_event *events[] = { watch->start, watch->side, watch->end };
    for (size_t i = 0; i < sizeof events / sizeof(void *); i++)
        if (events[i])
            watch->backend->event_destroy(watch->device, events[i]);
    if (watch->device)
        watch->backend->close(watch->device);
}

void stopwatch_join(struct stopwatch *watch, enum queue queue, enum queue other)
{
    watch->backend->event_record(watch->device, other, watch->side);
    watch->backend->event_await(watch->device, queue, watch->side);
}

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

double stopwatch_time(struct stopwatch *watch, enum queue queue, void (*enqueue)(void *context),
                      void *context)
{
    const struct backend *backend = watch->backend;
    uint64_t times[1 + RUNS] = { 0 };
    for (int run = 0; run <= RUNS && !watch->fault.code; run++) {
        backend->event_record(watch->device, queue, watch->start);
        enqueue(context);
        backend->event_record(watch->device, queue, watch->end);
        while (backend->event_query(watch->device, watch->end, &watch->fault) == FAULT_BUSY)
            sched_yield();
        if (!watch->fault.code && !backend->check(watch->device, &watch->fault))
            times[run] = backend->event_elapsed_ns(watch->device, watch->start, watch->end);
    }
    qsort(times + 1, RUNS, sizeof *times, compare);
    return (double)larger(times[1 + RUNS / 2], 1) / NS_PER_S;
}
