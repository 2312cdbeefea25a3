/* A pass over floats that does next to nothing, and so shows what the memory can do. */
#ifndef GPU_STAGES_BANDWIDTH_H
#define GPU_STAGES_BANDWIDTH_H

#include <stdint.h>

enum bandwidth_kind { BANDWIDTH_READ, BANDWIDTH_WRITE, BANDWIDTH_SCALE, BANDWIDTH_KIND_COUNT };

struct bandwidth_test {
    uint32_t kind;
    uint32_t width;     /* of an access: 4, 8 or 16 bytes */
    const void *source; /* holds no negative number */
    void *target;
    uint64_t bytes; /* a power of two, at least 1 MiB */
};

#endif
