#include "client/library/calls/plan_cache.h"

#include <stdlib.h>
#include <string.h>

#include "client/library/calls/plan.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/member.h"
#include "client/library/pool/pool.h"
#include "client/library/pool/replication.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

/* A longer job hardly notices the socket. */
#define MOST_JOB_BYTES (256 * KIB)
/* A plan is asked for at this many misses, and again at each power of two. */
#define MISSES_TO_PLAN 16

static const struct handle_kind cached_plan_kind = {
    .create = { .op = "plan", .size = sizeof(struct request), .write = plan_write },
    .is_dispensable = true,
    .wants_ring = true,
    .destroy = handle_free_memory,
};

static void drop_plan(struct plan_cache_entry *entry)
{
    if (entry->plan)
        handle_release(entry->plan);
    entry->plan = NULL;
}

static void ask_for_plan(struct plan_cache_entry *entry, struct connection *connection)
{
    drop_plan(entry);
    fftd_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return;
    *plan = (fftd_plan){ .handle = { .kind = &cached_plan_kind, .descriptor = -1 },
                         .spec = entry->spec };
    if (handle_register(member_of(connection)->pool, &plan->handle))
        return;
    entry->plan = &plan->handle;
    struct request *request =
        handle_reserve_frees(entry->plan) ? NULL : replication_begin(entry->plan, connection);
    if (request) {
        dispatch_set_owner(request, OWNER_NOBODY);
        dispatch_queue(request);
    }
}

static struct plan_cache_entry *entry_for(struct plan_cache *cache, const struct spec *spec)
{
    struct plan_cache_entry *entry = cache->entries;
    for (; entry < cache->entries + PLAN_CACHE_ENTRIES; entry++)
        /* Other padding is only a miss. NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
        if (memcmp(&entry->spec, spec, sizeof *spec) == 0)
            return entry;
    entry = &cache->entries[cache->next_to_replace++ % PLAN_CACHE_ENTRIES];
    drop_plan(entry);
    memcpy(&entry->spec, spec, sizeof *spec);
    entry->misses = 0;
    return entry;
}

struct handle *plan_cache_find(struct plan_cache *cache, const struct request *job,
                               const struct spec *spec, const struct layout *layout)
{
    struct connection *connection = job->connection;
    if (!(connection->features & FEATURE_RING) ||
        layout->input_bytes + layout->output_bytes > MOST_JOB_BYTES)
        return NULL;
    struct plan_cache_entry *entry = entry_for(cache, spec);
    if (entry->plan && handle_is_present(entry->plan, connection)) {
        entry->misses = 0;
        return entry->plan;
    }
    if (!cache->yielders && ++entry->misses >= MISSES_TO_PLAN &&
        entry->misses == power_of_two_below(entry->misses)) {
        cache->has_asked = true;
        ask_for_plan(entry, connection);
    }
    return NULL;
}

static bool has_no_cached_plan(const void *pool)
{
    const struct handle *handle;
    TAILQ_FOREACH (handle, &((const struct pool *)pool)->handles, link)
        if (handle->kind == &cached_plan_kind)
            return false;
    return true;
}

bool plan_cache_yield(struct plan_cache *cache, struct pool *pool)
{
    for (unsigned i = 0; i < PLAN_CACHE_ENTRIES; i++)
        drop_plan(&cache->entries[i]);
    cache->yielders++;
    loop_wait(pool, has_no_cached_plan, pool, CLOCK_NEVER);
    cache->yielders--;
    return cache->has_asked;
}
