/* One device's plans, evicted least recently used first. Only its worker calls these; any thread
 * may read the atomic counters. */
#ifndef GPU_PLANS_PLAN_CACHE_H
#define GPU_PLANS_PLAN_CACHE_H

#include "gpu/plans/planner.h"

struct plan_cache {
    struct planner planner;
    void *tree;
    struct plan_list recent; /* the plans that may be evicted, oldest first */
    struct plan_list kept;
    bool is_building;
    /* A plan counts from the order to build it until it is destroyed. */
    _Atomic uint64_t count, bytes, kept_count, kept_bytes;
    uint64_t evicted_count, evicted_bytes; /* not yet destroyed */
    _Atomic uint64_t hits, misses, evictions;
};

/* Takes a zeroed cache whose planner has its first members set. */
int plan_cache_start(struct plan_cache *cache, struct fault *fault);
void plan_cache_stop(struct plan_cache *cache);

/* NULL if it is not built. */
struct plan *plan_cache_find(const struct plan_cache *cache, const struct plan_key *key);

/* A plan is never evicted between these two. `keep`, unless 0, marks it as kept. */
void plan_cache_use(struct plan_cache *cache, struct plan *plan, unsigned keep);
void plan_cache_unuse(struct plan *plan);

/* Lets plans that are kept under an earlier mark be evicted again. */
void plan_cache_keep_only(struct plan_cache *cache, unsigned keep);

enum trim { TRIM_DONE, TRIM_PENDING, TRIM_BLOCKED };

/* Evicts until the plans that are not kept are within these bounds. TRIM_PENDING: they will be,
 * once the planner has caught up. TRIM_BLOCKED: plans in use or being built stand in the way. */
enum trim plan_cache_trim(struct plan_cache *cache, uint64_t count, uint64_t bytes);

/* Orders a plan; one at a time. */
int plan_cache_build(struct plan_cache *cache, const struct plan_key *key, struct fault *fault);

/* Takes in the planner's work. True when a build has ended: its key and outcome are then given. */
bool plan_cache_collect(struct plan_cache *cache, struct plan_key *key, struct fault *outcome);

#endif
