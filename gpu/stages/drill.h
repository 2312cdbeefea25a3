/* A pass over floats that does next to nothing, and so shows what the memory can do. */
#ifndef GPU_STAGES_DRILL_H
#define GPU_STAGES_DRILL_H

#include <stdint.h>

enum drill_kind { DRILL_READ, DRILL_WRITE, DRILL_SCALE, DRILL_KIND_COUNT };

struct drill {
    uint32_t kind;
    uint32_t width;     /* of an access: 4, 8 or 16 bytes */
    const void *source; /* holds no negative number */
    void *target;
    uint64_t bytes; /* a power of two, at least 1 MiB */
};

#endif
