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

/* Zeroed host memory that the device can address; NULL on failure. Unmapping accepts NULL. */
void *target_map(const struct target *target, uint64_t bytes, struct fault *fault);
void target_unmap(const struct target *target, void *memory, uint64_t bytes);

#endif
