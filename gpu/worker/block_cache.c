#include "gpu/worker/block_cache.h"

#include <stdlib.h>

#include "protocol/common/sizes.h"

#define SIZES_PER_OCTAVE 4
#define LEAST_BLOCK_BYTES 512
#define MOST_IDLE_BLOCKS 32

uint64_t block_bytes_for(uint64_t bytes)
{
    bytes = larger(bytes, LEAST_BLOCK_BYTES);
    return round_up(bytes, power_of_two_below(bytes) / SIZES_PER_OCTAVE);
}

void block_return(struct device_block *block)
{
    struct block_cache *cache = block->cache;
    struct device_block *first = cache->returned;
    do
        block->next = first;
    while (!atomic_compare_exchange_weak(&cache->returned, &first, block));
}

bool block_cache_collect(struct block_cache *cache)
{
    if (!cache->returned)
        return false;
    for (struct device_block *block = atomic_exchange(&cache->returned, NULL), *next; block;
         block = next) {
        next = block->next;
        block->next = cache->idle;
        cache->idle = block;
        cache->used_bytes[block->use] -= block->bytes;
        cache->idle_bytes += block->bytes;
        cache->idle_count++;
    }
    return true;
}

static struct device_block *take_idle(struct block_cache *cache, struct device_block **link)
{
    struct device_block *block = *link;
    *link = block->next;
    cache->idle_bytes -= block->bytes;
    cache->idle_count--;
    return block;
}

static struct device_block *lend(struct device_block *block, enum block_use use)
{
    block->use = use;
    block->cache->used_bytes[use] += block->bytes;
    return block;
}

struct device_block *block_cache_reuse(struct block_cache *cache, enum block_use use,
                                       uint64_t bytes)
{
    struct device_block **link = &cache->idle;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    return *link ? lend(take_idle(cache, link), use) : NULL;
}

struct device_block *block_cache_add(struct block_cache *cache, const struct target *target,
                                     enum block_use use, uint64_t bytes, struct fault *fault)
{
    struct device_block *block = malloc(sizeof *block);
    void *memory;
    if (block ? target->backend->allocate(target->device, bytes, &memory, fault)
              : fault_no_memory(fault)) {
        free(block);
        return NULL;
    }
    *block = (struct device_block){ .cache = cache, .memory = memory, .bytes = bytes };
    return lend(block, use);
}

static void free_block(const struct target *target, struct device_block *block)
{
    target->backend->release(target->device, block->memory);
    free(block);
}

bool block_cache_trim(struct block_cache *cache, const struct target *target)
{
    if (cache->idle_count <= MOST_IDLE_BLOCKS)
        return false;
    struct device_block **link = &cache->idle;
    for (unsigned newer = 0; newer < MOST_IDLE_BLOCKS; newer++)
        link = &(*link)->next;
    free_block(target, take_idle(cache, link));
    return true;
}

void block_cache_free_idle(struct block_cache *cache, const struct target *target)
{
    while (cache->idle)
        free_block(target, take_idle(cache, &cache->idle));
}
