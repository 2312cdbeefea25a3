#include "gpu/plans/plan_cache.h"

#include <search.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    return plan_key_compare(left, right);
}

static void add(struct plan_tally *tally, const struct plan *plan)
{
    tally->count++;
    tally->bytes += plan->bytes;
}

static void subtract(struct plan_tally *tally, const struct plan *plan)
{
    tally->count--;
    tally->bytes -= plan->bytes;
}

static bool is_oversized(const struct plan_cache *cache, const struct plan *plan)
{
    return plan->bytes > cache->most_bytes;
}

static void join_recent(struct plan_cache *cache, struct plan *plan, bool as_oldest)
{
    if (as_oldest)
        TAILQ_INSERT_HEAD(&cache->recent, plan, link);
    else
        TAILQ_INSERT_TAIL(&cache->recent, plan, link);
    if (is_oversized(cache, plan))
        add(&cache->oversized, plan);
}

static void leave_recent(struct plan_cache *cache, struct plan *plan)
{
    TAILQ_REMOVE(&cache->recent, plan, link);
    if (is_oversized(cache, plan))
        subtract(&cache->oversized, plan);
}

int plan_cache_start(struct plan_cache *cache, struct fault *fault)
{
    TAILQ_INIT(&cache->recent);
    TAILQ_INIT(&cache->kept_plans);
    return planner_start(&cache->planner, fault);
}

void plan_cache_stop(struct plan_cache *cache)
{
    struct planner *planner = &cache->planner;
    planner_stop(planner);
    for (struct plan *plan; (plan = planner_collect(planner));)
        TAILQ_INSERT_TAIL(&cache->recent, plan, link);
    TAILQ_CONCAT(&cache->recent, &cache->kept_plans, link);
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
    if (!plan->keep)
        leave_recent(cache, plan);
    if (!plan->keep && keep) {
        TAILQ_INSERT_TAIL(&cache->kept_plans, plan, link);
        add(&cache->kept, plan);
    } else if (!plan->keep) {
        join_recent(cache, plan, false);
    }
    if (keep > plan->keep)
        plan->keep = keep;
}

bool plan_cache_use_if_needed(struct plan_cache *cache, const struct plan_key *key,
                              struct plan **plan)
{
    bool is_needed = plan_is_needed(key);
    *plan = is_needed ? plan_cache_find(cache, key) : NULL;
    if (*plan)
        plan_cache_use(cache, *plan, 0);
    return *plan || !is_needed;
}

void plan_cache_unuse(struct plan *plan)
{
    plan->uses--;
}

void plan_cache_keep_only(struct plan_cache *cache, unsigned keep)
{
    for (struct plan *plan = TAILQ_FIRST(&cache->kept_plans), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, link);
        if (plan->keep >= keep)
            continue;
        plan->keep = 0;
        subtract(&cache->kept, plan);
        TAILQ_REMOVE(&cache->kept_plans, plan, link);
        join_recent(cache, plan, true);
    }
}

static void evict(struct plan_cache *cache, struct plan *plan)
{
    plan->is_evicted = true;
    add(&cache->evicted, plan);
    planner_order(&cache->planner, plan);
}

/* Which of the bounds are passed. */
struct surplus {
    bool of_cache, of_oversized, of_device;
};

/* As it is now, or as it will be once the evicted plans are destroyed. */
static struct surplus surplus_of(const struct plan_cache *cache, struct plan_bounds bounds,
                                 bool is_later)
{
    uint64_t count = cache->all.count - cache->kept.count - (is_later ? cache->evicted.count : 0);
    uint64_t bytes = cache->all.bytes - cache->kept.bytes - (is_later ? cache->evicted.bytes : 0);
    return (struct surplus){
        .of_cache = count - cache->building.count - cache->oversized.count > bounds.count ||
                    bytes - cache->building.bytes - cache->oversized.bytes > bounds.bytes,
        .of_oversized = !bounds.keeps_oversized && cache->oversized.count > 0,
        .of_device = bytes > bounds.device_bytes,
    };
}

enum trim plan_cache_trim(struct plan_cache *cache, struct plan_bounds bounds)
{
    struct surplus over = surplus_of(cache, bounds, true);
    for (struct plan *plan = TAILQ_FIRST(&cache->recent), *next;
         plan && (over.of_cache || over.of_oversized || over.of_device); plan = next) {
        next = TAILQ_NEXT(plan, link);
        bool would_help = is_oversized(cache, plan) ? over.of_oversized : over.of_cache;
        if (plan->uses || !(would_help || over.of_device))
            continue;
        leave_recent(cache, plan);
        tdelete(plan, &cache->tree, compare);
        subtract(&cache->cached, plan);
        cache->evictions++;
        evict(cache, plan);
        over = surplus_of(cache, bounds, true);
    }
    if (over.of_cache || (over.of_device && cache->building.count == 0))
        return TRIM_BLOCKED;
    over = surplus_of(cache, bounds, false);
    return over.of_cache || over.of_device ? TRIM_PENDING : TRIM_DONE;
}

void plan_cache_trim_to_limits(struct plan_cache *cache, bool keeps_oversized)
{
    plan_cache_trim(cache, (struct plan_bounds){ .count = cache->most_count,
                                                 .bytes = cache->most_bytes,
                                                 .keeps_oversized = keeps_oversized,
                                                 .device_bytes = UINT64_MAX });
}

int plan_cache_build(struct plan_cache *cache, const struct plan_key *key,
                     const struct origin *origin, struct plan **result, struct fault *fault)
{
    struct plan *plan = *result = calloc(1, sizeof *plan);
    if (!plan)
        return fault_no_memory(fault);
    plan->key = *key;
    plan->origin = *origin;
    plan->bytes = plan_bytes(cache->planner.backend, key);
    add(&cache->all, plan);
    add(&cache->building, plan);
    cache->misses++;
    planner_order(&cache->planner, plan);
    return 0;
}

static void forget(struct plan_cache *cache, struct plan *plan)
{
    subtract(&cache->all, plan);
    free(plan);
}

/* Room was made when the plan was ordered, but one that was built beside it may have taken that.
 * The trim counts the new plan, and cannot evict it, since it is not yet in `recent`. */
static void insert_built(struct plan_cache *cache, struct plan *plan)
{
    if (!is_oversized(cache, plan))
        plan_cache_trim_to_limits(cache, true);
    join_recent(cache, plan, false);
    add(&cache->cached, plan);
}

bool plan_cache_collect(struct plan_cache *cache, struct plan_key *key, struct fault *outcome)
{
    struct plan *plan;
    while ((plan = planner_collect(&cache->planner)) && plan->is_evicted) {
        subtract(&cache->evicted, plan);
        forget(cache, plan);
    }
    if (!plan)
        return false;
    subtract(&cache->building, plan);
    *key = plan->key;
    *outcome = plan->fault;
    if (plan->fault.code) {
        forget(cache, plan);
    } else if (tsearch(plan, &cache->tree, compare)) {
        insert_built(cache, plan);
    } else {
        fault_no_memory(outcome);
        evict(cache, plan);
    }
    return true;
}
