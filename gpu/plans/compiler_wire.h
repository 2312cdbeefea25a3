/* What passes between a compiler and its helper, which are the same program. For each order the
 * helper answers with two faults: that of opening the device, then that of building the plan. */
#ifndef GPU_PLANS_COMPILER_WIRE_H
#define GPU_PLANS_COMPILER_WIRE_H

#include "gpu/backend.h"

#define HELPER_SOCKET 0
#define HELPER_MODULE 3
#define HELPER_MODULE_PATH "/proc/self/fd/3"

struct compiler_order {
    uint64_t device_index;
    struct fft_key key;
};

#endif
