#include "gpu/worker/spool_cache.h"

#include "protocol/common/sizes.h"

#define SIZES_PER_OCTAVE 4
#define MOST_IDLE_BLOCKS 32

uint64_t spool_block_bytes(const struct gate *gate)
{
    uint64_t bytes = gate_spool_bytes(gate);
    return bytes ? round_up(bytes, power_of_two_below(bytes) / SIZES_PER_OCTAVE) : 0;
}

void spool_block_return(struct spool_block *block)
{
    struct spool_cache *cache = block->cache;
    block->is_returned = true;
    cache->has_returns = true;
}

bool spool_cache_collect(struct spool_cache *cache)
{
    if (!cache->has_returns)
        return false;
    cache->has_returns = false;
    for (struct spool_block *block = LIST_FIRST(&cache->used), *next; block; block = next) {
        next = LIST_NEXT(block, link);
        if (!block->is_returned)
            continue;
        LIST_REMOVE(block, link);
        LIST_INSERT_HEAD(&cache->idle, block, link);
        cache->used_bytes -= block->bytes;
        cache->idle_bytes += block->bytes;
        cache->idle_count++;
    }
    return true;
}

static void lend(struct spool_cache *cache, struct spool_block *block, struct gate *gate)
{
    block->is_returned = false;
    LIST_INSERT_HEAD(&cache->used, block, link);
    cache->used_bytes += block->bytes;
    gate->block = block;
    gate->memory = block->memory;
}

bool spool_cache_reuse(struct spool_cache *cache, struct gate *gate)
{
    struct spool_block *block = LIST_FIRST(&cache->idle);
    while (block && block->bytes != spool_block_bytes(gate))
        block = LIST_NEXT(block, link);
    if (!block)
        return false;
    LIST_REMOVE(block, link);
    cache->idle_bytes -= block->bytes;
    cache->idle_count--;
    lend(cache, block, gate);
    return true;
}

int spool_cache_add(struct spool_cache *cache, const struct target *target, struct gate *gate,
                    struct fault *fault)
{
    if (cache->idle_count >= MOST_IDLE_BLOCKS)
        spool_cache_free_idle(cache, target);
    uint64_t bytes = spool_block_bytes(gate);
    struct spool_block *block = malloc(sizeof *block);
    void *memory;
    if (block ? target->backend->allocate(target->device, bytes, &memory, fault)
              : fault_no_memory(fault)) {
        free(block);
        return fault->code;
    }
    *block = (struct spool_block){ .cache = cache, .memory = memory, .bytes = bytes };
    lend(cache, block, gate);
    return 0;
}

void spool_cache_free_idle(struct spool_cache *cache, const struct target *target)
{
    for (struct spool_block *block = LIST_FIRST(&cache->idle), *next; block; block = next) {
        next = LIST_NEXT(block, link);
        target->backend->release(target->device, block->memory);
        free(block);
    }
    LIST_INIT(&cache->idle);
    cache->idle_bytes = cache->idle_count = 0;
}
