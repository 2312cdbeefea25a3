/* One of many copies that a device makes at once, between its memory and pinned host memory. */
#ifndef GPU_STAGES_MOVE_H
#define GPU_STAGES_MOVE_H

#include <stdint.h>

struct __attribute__((aligned(32))) move {
    char *target;
    const char *source;
    uint64_t bytes;
};

#endif
