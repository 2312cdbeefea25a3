/* Copies between a device's memory and pinned host memory. */
#ifndef GPU_STAGES_MOVE_H
#define GPU_STAGES_MOVE_H

#include <stdint.h>

struct device_copy {
    void *target;
    const void *source;
    uint64_t width, height; /* bytes, and rows of them */
    uint64_t target_pitch, source_pitch;
};

/* One of many that a device makes at once. */
struct __attribute__((aligned(32))) move {
    char *target;
    const char *source;
    uint64_t bytes;
};

/* Device memory, as whole complex numbers. */
struct padding {
    char *start;
    uint64_t bytes;
};

/* The work of one launch, in any order. */
struct moves {
    const struct move *list; /* pinned; it stays until the work is done */
    uint32_t count;
    struct padding zeroed;
};

#endif
