/* The device memory of jobs' spools (gpu/queue/gate.h). Allocating and freeing it stalls a device,
 * so a block stays for the next job of its size until the room is needed. */
#ifndef GPU_WORKER_SPOOL_CACHE_H
#define GPU_WORKER_SPOOL_CACHE_H

#include "gpu/queue/gate.h"
#include "gpu/worker/target.h"

struct spool_block {
    LIST_ENTRY(spool_block) link;
    struct spool_cache *cache;
    char *memory;
    uint64_t bytes;
    atomic_bool is_returned;
};

/* Valid when zeroed. Other threads may read its atomic members. */
struct spool_cache {
    LIST_HEAD(, spool_block) used, idle;
    _Atomic uint64_t used_bytes, idle_bytes;
    unsigned idle_count;
    atomic_bool has_returns;
};

/* The size of the block that a job gets, which is one of a few so that blocks are reused. */
uint64_t spool_block_bytes(const struct gate *gate);

/* From any thread, once the block's job is done. Its worker must then be woken. */
void spool_block_return(struct spool_block *block);

/* The rest are the worker's. This takes back the returned blocks, and says if there were any. */
bool spool_cache_collect(struct spool_cache *cache);

/* Each gives the gate its memory: an idle block if there is one of its size, or else a new one. */
bool spool_cache_reuse(struct spool_cache *cache, struct gate *gate);
int spool_cache_add(struct spool_cache *cache, const struct target *target, struct gate *gate,
                    struct fault *fault);

void spool_cache_free_idle(struct spool_cache *cache, const struct target *target);

#endif
