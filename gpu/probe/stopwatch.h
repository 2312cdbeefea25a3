/* Times work on a device that has no worker, for measurements. */
#ifndef GPU_PROBE_STOPWATCH_H
#define GPU_PROBE_STOPWATCH_H

#include "gpu/backend.h"

struct stopwatch {
    const struct backend *backend;
    struct device *device;
    struct device_info info;
    struct device_event *start, *side, *end;
    struct fault fault; /* the first failure; nothing is timed after it */
};

/* Opens the device for this thread. stopwatch_close() undoes it, after a failure too. */
int stopwatch_open(struct stopwatch *watch, const struct backend *backend, unsigned index);
void stopwatch_close(struct stopwatch *watch);

/* The median seconds of several runs of what `enqueue` puts on `queue`, after one to warm up. */
double stopwatch_time(struct stopwatch *watch, enum queue queue, void (*enqueue)(void *context),
                      void *context);

/* For `enqueue`: makes `queue` wait for the work that is on `other` now. */
void stopwatch_join(struct stopwatch *watch, enum queue queue, enum queue other);

#endif
