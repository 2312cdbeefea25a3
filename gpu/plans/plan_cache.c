#include "gpu/plans/plan_cache.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct plan_key));
}

int plan_cache_start(struct plan_cache *cache, struct fault *fault)
{
    TAILQ_INIT(&cache->recent);
    TAILQ_INIT(&cache->kept);
    return planner_start(&cache->planner, fault);
}

void plan_cache_stop(struct plan_cache *cache)
{
    struct planner *planner = &cache->planner;
    planner_stop(planner);
    for (struct plan *plan; (plan = planner_collect(planner));)
        TAILQ_INSERT_TAIL(&cache->recent, plan, link);
    TAILQ_CONCAT(&cache->recent, &cache->kept, link);
    for (struct plan *plan = TAILQ_FIRST(&cache->recent), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, link);
        tdelete(plan, &cache->tree, compare);
        planner_clear(planner, plan);
        free(plan);
    }
}

struct plan *plan_cache_find(const struct plan_cache *cache, const struct plan_key *key)
{
    struct plan **node = tfind(key, &cache->tree, compare);
    return node ? *node : NULL;
}

void plan_cache_use(struct plan_cache *cache, struct plan *plan, unsigned keep)
{
    plan->uses++;
    if (!plan->keep) {
        TAILQ_REMOVE(&cache->recent, plan, link);
        TAILQ_INSERT_TAIL(keep ? &cache->kept : &cache->recent, plan, link);
    }
    if (keep && !plan->keep) {
        cache->kept_count++;
        cache->kept_bytes += plan->bytes;
    }
    if (keep > plan->keep)
        plan->keep = keep;
}

void plan_cache_unuse(struct plan *plan)
{
    plan->uses--;
}

void plan_cache_keep_only(struct plan_cache *cache, unsigned keep)
{
    for (struct plan *plan = TAILQ_FIRST(&cache->kept), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, link);
        if (plan->keep >= keep)
            continue;
        plan->keep = 0;
        cache->kept_count--;
        cache->kept_bytes -= plan->bytes;
        TAILQ_REMOVE(&cache->kept, plan, link);
        TAILQ_INSERT_HEAD(&cache->recent, plan, link);
    }
}

static void evict(struct plan_cache *cache, struct plan *plan)
{
    plan->is_evicted = true;
    cache->evicted_count++;
    cache->evicted_bytes += plan->bytes;
    planner_order(&cache->planner, plan);
}

static bool is_within(const struct plan_cache *cache, uint64_t count, uint64_t bytes)
{
    return cache->count - cache->kept_count - cache->evicted_count <= count &&
           cache->bytes - cache->kept_bytes - cache->evicted_bytes <= bytes;
}

enum trim plan_cache_trim(struct plan_cache *cache, uint64_t count, uint64_t bytes)
{
    struct plan *next = TAILQ_FIRST(&cache->recent);
    while (!is_within(cache, count, bytes)) {
        struct plan *plan = next;
        if (!plan)
            return TRIM_BLOCKED;
        next = TAILQ_NEXT(plan, link);
        if (plan->uses)
            continue;
        TAILQ_REMOVE(&cache->recent, plan, link);
        tdelete(plan, &cache->tree, compare);
        cache->evictions++;
        evict(cache, plan);
    }
    bool is_done =
        cache->count - cache->kept_count <= count && cache->bytes - cache->kept_bytes <= bytes;
    return is_done ? TRIM_DONE : TRIM_PENDING;
}

int plan_cache_build(struct plan_cache *cache, const struct plan_key *key, struct fault *fault)
{
    struct plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return fault_no_memory(fault);
    plan->key = *key;
    plan->bytes = plan_bytes(cache->planner.backend, key);
    cache->count++;
    cache->bytes += plan->bytes;
    cache->misses++;
    cache->is_building = true;
    planner_order(&cache->planner, plan);
    return 0;
}

static void forget(struct plan_cache *cache, struct plan *plan)
{
    cache->count--;
    cache->bytes -= plan->bytes;
    free(plan);
}

bool plan_cache_collect(struct plan_cache *cache, struct plan_key *key, struct fault *outcome)
{
    struct plan *plan;
    while ((plan = planner_collect(&cache->planner)) && plan->is_evicted) {
        cache->evicted_count--;
        cache->evicted_bytes -= plan->bytes;
        forget(cache, plan);
    }
    if (!plan)
        return false;
    cache->is_building = false;
    *key = plan->key;
    *outcome = plan->fault;
    if (plan->fault.code) {
        forget(cache, plan);
    } else if (tsearch(plan, &cache->tree, compare)) {
        TAILQ_INSERT_TAIL(&cache->recent, plan, link);
    } else {
        fault_no_memory(outcome);
        evict(cache, plan);
    }
    return true;
}
