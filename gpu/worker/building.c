#include "gpu/worker/building.h"

#include "gpu/queue/dispatch.h"
#include "gpu/worker/room.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define FIRST_RETRY_NS (100 * NS_PER_MS)
#define LONGEST_RETRY_NS (3600 * NS_PER_S)

static void note_failed_plan(struct worker *worker, const struct plan_key *key)
{
    worker->retry_pause_ns = plan_key_equals(key, &worker->failed)
                                 ? smaller(2 * worker->retry_pause_ns, LONGEST_RETRY_NS)
                                 : FIRST_RETRY_NS;
    worker->retry_at = clock_ns() + worker->retry_pause_ns;
    worker->failed = *key;
}

static void end_build(struct worker *worker, const struct plan_key *key,
                      const struct fault *outcome)
{
    if (outcome->code)
        note_failed_plan(worker, key);
    worker->plan_was_short = outcome->code == FAULT_NO_MEMORY && !worker->plan_was_short;
    if (worker->plan_was_short)
        worker->wanted = *key;
    else if (outcome->code == FAULT_DEVICE_LOST)
        worker_lose(worker, outcome);
    else
        dispatch_plan_built(worker->scheduler, worker->number, key, outcome->code ? outcome : NULL);
}

bool building_collect(struct worker *worker)
{
    struct plan_key key;
    struct fault outcome;
    unsigned keep = worker->keep;
    if (keep != worker->applied_keep)
        plan_cache_keep_only(&worker->plans, worker->applied_keep = keep);
    if (!plan_cache_collect(&worker->plans, &key, &outcome))
        return false;
    end_build(worker, &key, &outcome);
    return true;
}

bool building_order(struct worker *worker)
{
    struct fault fault;
    if (worker->plans.is_building ||
        !(plan_is_needed(&worker->wanted) ||
          dispatch_wanted_plan(worker->scheduler, worker->number, &worker->wanted)))
        return false;
    struct plan_key key = worker->wanted;
    int code = room_for_plan(worker, &key, &fault);
    if (code == FAULT_BUSY)
        return false;
    worker->wanted = (struct plan_key){ 0 };
    if (code || plan_cache_build(&worker->plans, &key, &fault))
        end_build(worker, &key, &fault);
    return true;
}

void building_suggest(struct worker *worker, const struct plan_key *key)
{
    const struct plan_cache *plans = &worker->plans;
    uint64_t bytes = plan_bytes(worker->target.backend, key);
    bool has_just_failed = plan_key_equals(key, &worker->failed) && clock_ns() < worker->retry_at;
    if (!plans->is_building && !plan_is_needed(&worker->wanted) && !has_just_failed &&
        worker->options.plan_cache_count >= 8 && bytes <= worker->options.plan_cache_bytes / 8 &&
        bytes <= worker->bulk_budget / 8)
        worker->wanted = *key;
}
