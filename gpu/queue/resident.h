/* A client's filter, window or tuning, of which devices keep copies. */
#ifndef GPU_QUEUE_RESIDENT_H
#define GPU_QUEUE_RESIDENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* From malloc(). Its owner and each copy hold a reference. */
struct resident {
    _Atomic uint64_t references;
    atomic_bool is_gone; /* no job has it, or ever will */
    char *samples;       /* pinned, until it is gone */
    uint64_t bytes;
    uint64_t serial; /* which no other ever has */
};

static inline void resident_release(struct resident *resident)
{
    if (--resident->references == 0)
        free(resident);
}

#endif
