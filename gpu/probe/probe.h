/* Measures the most that a device and its link can do. */
#ifndef GPU_PROBE_PROBE_H
#define GPU_PROBE_PROBE_H

#include "gpu/backend.h"

#define PROBE_WIDTHS 3

static inline uint32_t probe_width(unsigned index)
{
    return UINT32_C(4) << index;
}

/* Bytes a second: medians, timed by the device's events. */
struct ceilings {
    struct device_info info;
    double up, down, each_way;
    double device_copy, kernels[BANDWIDTH_KIND_COUNT][PROBE_WIDTHS]; /* read plus written */
};

/* Takes a started backend, and a device that no worker has open. */
int probe_device(const struct backend *backend, unsigned index, struct ceilings *ceilings,
                 struct fault *fault);

#endif
