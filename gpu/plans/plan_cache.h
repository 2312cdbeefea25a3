/* One device's plans, evicted least recently used first. Only its worker calls these; any thread
 * may read the atomic counters. */
#ifndef GPU_PLANS_PLAN_CACHE_H
#define GPU_PLANS_PLAN_CACHE_H

#include "gpu/plans/planner.h"

struct plan_tally {
    _Atomic uint64_t count, bytes;
};

struct plan_cache {
    /* Set by the caller, as are the planner's first members. */
    uint64_t most_count, most_bytes;
    struct planner planner;

    void *tree;
    struct plan_list recent; /* the plans that may be evicted, oldest first */
    struct plan_list kept_plans;
    /* A plan counts in `all` from the order to build it until it is destroyed, and meanwhile in one
     * of the next three. Each is stored, since another thread would misread a difference. */
    struct plan_tally all, building, cached, evicted;
    /* Parts of `cached`. An oversized plan is one in `recent` that exceeds most_bytes by itself. */
    struct plan_tally kept, oversized;
    _Atomic uint64_t hits, misses, evictions;
};

/* Takes one that is zeroed but for the caller's members. Stop it after a failure too. */
int plan_cache_start(struct plan_cache *cache, struct fault *fault);
void plan_cache_stop(struct plan_cache *cache);

/* NULL if it is not built. */
struct plan *plan_cache_find(const struct plan_cache *cache, const struct plan_key *key);

/* A plan is never evicted between these two. `keep`, unless 0, marks it as kept. */
void plan_cache_use(struct plan_cache *cache, struct plan *plan, unsigned keep);
void plan_cache_unuse(struct plan *plan);

/* Finds and uses a plan, or gives NULL for a key that needs none. False if it is not built. */
bool plan_cache_use_if_needed(struct plan_cache *cache, const struct plan_key *key,
                              struct plan **plan);

/* Lets plans that are kept under an earlier mark be evicted again. */
void plan_cache_keep_only(struct plan_cache *cache, unsigned keep);

/* What may stay of the plans that are not kept. Those being built and oversized ones count only
 * against the last, so that neither holds up or flushes out the rest. */
struct plan_bounds {
    uint64_t count, bytes;
    bool keeps_oversized;
    uint64_t device_bytes;
};

enum trim { TRIM_DONE, TRIM_PENDING, TRIM_BLOCKED };

/* Evicts until the plans are within the bounds. TRIM_PENDING: ask again once the planner has ended
 * something. TRIM_BLOCKED: plans in use stand in the way. */
enum trim plan_cache_trim(struct plan_cache *cache, struct plan_bounds bounds);

/* Evicts what is not in use until most_count and most_bytes hold. */
void plan_cache_trim_to_limits(struct plan_cache *cache, bool keeps_oversized);

/* Orders a plan. Until it is collected, the caller may only mark it as abandoned. */
int plan_cache_build(struct plan_cache *cache, const struct plan_key *key,
                     const struct origin *origin, struct plan **result, struct fault *fault);

/* Takes in the planner's work. True when a build has ended: its key and outcome are then given. */
bool plan_cache_collect(struct plan_cache *cache, struct plan_key *key, struct fault *outcome);

#endif
