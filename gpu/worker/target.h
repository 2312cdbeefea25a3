#ifndef GPU_WORKER_TARGET_H
#define GPU_WORKER_TARGET_H

#include "gpu/backend.h"

/* The device, as the worker's parts see it. */
struct target {
    const struct backend *backend;
    struct device *device;
    struct device_info info;
    uint64_t pin_slice;
};

#endif
