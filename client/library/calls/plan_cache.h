/* Plans that the library makes by itself for small specs that fftd_run() meets again and again,
 * since only a plan's jobs can take the ring. No job waits for one or depends on one: a job whose
 * plan is not there sends its spec. */
#ifndef CLIENT_LIBRARY_CALLS_PLAN_CACHE_H
#define CLIENT_LIBRARY_CALLS_PLAN_CACHE_H

#include "client/library/pool/handle.h"
#include "protocol/spec.h"

#define PLAN_CACHE_ENTRIES 8

/* Zeroed, it is empty. Its plans end with the pool. */
struct plan_cache {
    struct plan_cache_entry {
        struct spec spec;
        struct handle *plan; /* or NULL */
        uint64_t misses;     /* runs in a row that found no plan */
    } entries[PLAN_CACHE_ENTRIES];
    unsigned next_to_replace;
    unsigned yielders; /* threads in plan_cache_yield(); meanwhile no plan is asked for */
    bool has_asked;    /* for a plan at some time, so a refusal may have been due to one */
};

/* Counts a job that is not yet queued. Gives the plan that its daemon has for it, or NULL. */
struct handle *plan_cache_find(struct plan_cache *cache, const struct request *job,
                               const struct spec *spec, const struct layout *layout);

/* Gives the plans up, and waits until each one's "free" is on its way: a plan outlives its entry
 * while it is being made, or while another thread's job uses it. False if there never was one. */
bool plan_cache_yield(struct plan_cache *cache, struct pool *pool);

#endif
