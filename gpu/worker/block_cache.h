/* The device memory that clients hold: their jobs' spools (gpu/queue/gate.h) and their device
 * arrays. Allocating and freeing it stalls a device, so a block stays for the next of its size. */
#ifndef GPU_WORKER_BLOCK_CACHE_H
#define GPU_WORKER_BLOCK_CACHE_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "gpu/worker/target.h"

enum block_use { BLOCK_SPOOLS, BLOCK_ARRAY, BLOCK_USES };

struct device_block {
    struct device_block *next; /* among the returned or the idle ones */
    struct block_cache *cache;
    enum block_use use;
    char *memory;
    uint64_t bytes;
};

/* Valid when zeroed. Other threads may read its atomic members. */
struct block_cache {
    struct device_block *idle;
    struct device_block *_Atomic returned;
    _Atomic uint64_t used_bytes[BLOCK_USES], idle_bytes;
    unsigned idle_count;
};

/* The size of the block for so many bytes, which is one of a few so that blocks are reused. */
uint64_t block_bytes_for(uint64_t bytes);

/* From any thread, once no job uses the block. Its worker must then be woken. */
void block_return(struct device_block *block);

/* The rest are the worker's. This takes back the returned blocks, and says if there were any. */
bool block_cache_collect(struct block_cache *cache);

/* An idle block of just this size, or a new one. Each gives NULL if there is none. */
struct device_block *block_cache_reuse(struct block_cache *cache, enum block_use use,
                                       uint64_t bytes);
struct device_block *block_cache_add(struct block_cache *cache, const struct target *target,
                                     enum block_use use, uint64_t bytes, struct fault *fault);

/* Frees one idle block if there are too many, and returns whether it did. */
bool block_cache_trim(struct block_cache *cache, const struct target *target);
void block_cache_free_idle(struct block_cache *cache, const struct target *target);

#endif
