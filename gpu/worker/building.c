#include "gpu/worker/building.h"

#include "gpu/queue/dispatch.h"
#include "gpu/worker/patience.h"
#include "gpu/worker/room.h"
#include "protocol/common/sizes.h"

#define FIRST_RETRY_NS (100 * NS_PER_MS)
#define LONGEST_RETRY_NS (3600 * NS_PER_S)
#define MOST_BUILDS_PER_USER 2

static struct build *find_by_state(struct building *building, enum build_state state)
{
    for (int i = 0; i < PLANNER_MOST_BUILDS; i++)
        if (building->builds[i].state == state)
            return &building->builds[i];
    return NULL;
}

static struct build *find_by_key(struct building *building, const struct plan_key *key)
{
    for (int i = 0; i < PLANNER_MOST_BUILDS; i++)
        if (building->builds[i].state && plan_key_equals(&building->builds[i].key, key))
            return &building->builds[i];
    return NULL;
}

static void note_failed_plan(struct building *building, const struct plan_key *key)
{
    building->retry_pause_ns = plan_key_equals(key, &building->failed)
                                   ? smaller(2 * building->retry_pause_ns, LONGEST_RETRY_NS)
                                   : FIRST_RETRY_NS;
    building->retry_at = clock_ns() + building->retry_pause_ns;
    building->failed = *key;
}

static void end_build(struct worker *worker, struct build *build, const struct fault *outcome)
{
    struct building *building = &worker->building;
    if (outcome->code)
        note_failed_plan(building, &build->key);
    if (outcome->code == FAULT_NO_MEMORY && !build->was_short) {
        build->was_short = true;
        build->state = BUILD_NEEDS_ROOM;
        return;
    }
    /* Jobs that came after a build was abandoned stay parked, and get a new one. */
    if (outcome->code == FAULT_DEVICE_LOST)
        worker_lose(worker, outcome);
    else if (outcome->code != FAULT_CANCELLED)
        dispatch_plan_built(worker->scheduler, worker->number, &build->key,
                            outcome->code ? outcome : NULL);
    build->state = BUILD_UNUSED;
    building->count--;
    building->is_stale = true;
}

static void review(struct worker *worker, struct build *build, uint64_t elapsed_ns)
{
    static const struct fault late = { FAULT_FAILED,
                                       "building the plan took longer than compile_timeout" };
    uint64_t timeout_ms = worker->target.info.is_host ? 0 : worker->compiler->timeout_ms;
    build->running_ns += elapsed_ns;
    bool is_late = timeout_ms && build->running_ns / NS_PER_MS >
                                     timeout_ms + patience_for_plan_ms(build->plan->bytes);
    if (is_late)
        dispatch_plan_built(worker->scheduler, worker->number, &build->key, &late);
    bool is_wanted = build->is_suggested ||
                     dispatch_plan_is_awaited(worker->scheduler, worker->number, &build->key);
    build->plan->is_abandoned = is_late || !is_wanted;
    worker->building.is_stale |= build->plan->is_abandoned;
}

static void review_if_due(struct worker *worker)
{
    struct building *building = &worker->building;
    uint64_t now = clock_ns(), elapsed = now - building->reviewed_at;
    if (elapsed < BUILDING_REVIEW_NS)
        return;
    building->reviewed_at = now;
    /* A longer gap means that the process was stopped, which is no fault of a plan. */
    for (int i = 0; i < PLANNER_MOST_BUILDS; i++)
        if (building->builds[i].state == BUILD_RUNNING)
            review(worker, &building->builds[i], smaller(elapsed, 2 * BUILDING_REVIEW_NS));
}

bool building_collect(struct worker *worker)
{
    struct plan_key key;
    struct fault outcome;
    unsigned keep = worker->keep;
    if (keep != worker->applied_keep)
        plan_cache_keep_only(&worker->plans, worker->applied_keep = keep);
    if (plan_cache_collect(&worker->plans, &key, &outcome)) {
        end_build(worker, find_by_key(&worker->building, &key), &outcome);
        return true;
    }
    if (worker->building.count)
        review_if_due(worker);
    return false;
}

static enum plan_verdict judge(struct worker *worker, const struct job *job,
                               const struct plan_key *key)
{
    struct building *building = &worker->building;
    unsigned of_user = 0, of_connection = 0;
    for (const struct build *build = building->builds;
         build < building->builds + PLANNER_MOST_BUILDS; build++) {
        if (!build->state || build->user_id != job->share->user_id)
            continue;
        bool is_abandoned = build->state == BUILD_RUNNING && build->plan->is_abandoned;
        of_user++;
        of_connection += build->connection == (uintptr_t)job->share && !is_abandoned;
    }
    if (of_user == MOST_BUILDS_PER_USER || building->count + (of_user > 0) >= PLANNER_MOST_BUILDS)
        return PLAN_USER_WAITS;
    bool waits = of_connection || find_by_key(building, key) || room_is_reserved(worker, key);
    return waits ? PLAN_CONNECTION_WAITS : PLAN_TAKE;
}

static struct build *add_build(struct building *building, const struct job *job,
                               const struct plan_key *key)
{
    struct build *build = find_by_state(building, BUILD_UNUSED);
    *build = (struct build){ .state = BUILD_NEEDS_ROOM,
                             .key = *key,
                             .connection = (uintptr_t)job->share,
                             .user_id = job->share->user_id };
    if (building->count++ == 0)
        building->reviewed_at = clock_ns();
    return build;
}

static enum plan_verdict take_if_allowed(void *context, const struct job *job)
{
    struct worker *worker = context;
    const struct plan_key *key = &job->recipe->cut.plan;
    enum plan_verdict verdict = judge(worker, job, key);
    if (verdict == PLAN_TAKE)
        job_get_origin(job, &add_build(&worker->building, job, key)->origin);
    return verdict;
}

/* The search holds the scheduler's lock, so it runs only when its answer may have changed. */
static void look_for_build(struct worker *worker)
{
    struct building *building = &worker->building;
    uint64_t parkings = worker->scheduler->parking_changes;
    if (parkings == building->seen_parkings && !building->is_stale)
        return;
    building->seen_parkings = parkings;
    building->is_stale =
        dispatch_wanted_plan(worker->scheduler, worker->number, take_if_allowed, worker);
}

/* Returns false while it has to wait for room. */
static bool start(struct worker *worker, struct build *build)
{
    struct fault fault;
    int code = room_for_plan(worker, &build->key, build->was_short, &fault);
    if (code == FAULT_BUSY)
        return false;
    if (code || plan_cache_build(&worker->plans, &build->key, &build->origin, &build->plan, &fault))
        end_build(worker, build, &fault);
    else
        build->state = BUILD_RUNNING;
    return true;
}

bool building_order(struct worker *worker)
{
    struct building *building = &worker->building;
    look_for_build(worker);
    for (int i = 0; i < PLANNER_MOST_BUILDS && building->count; i++)
        if (building->builds[i].state == BUILD_NEEDS_ROOM && start(worker, &building->builds[i]))
            return true;
    return building->is_stale;
}

void building_suggest(struct worker *worker, const struct job *job, const struct plan_key *key)
{
    struct building *building = &worker->building;
    const struct plan_cache *plans = &worker->plans;
    uint64_t bytes = plan_bytes(worker->target.backend, key);
    bool has_just_failed =
        plan_key_equals(key, &building->failed) && clock_ns() < building->retry_at;
    if (has_just_failed || plans->most_count < 8 || bytes > plans->most_bytes / 8 ||
        bytes > worker->bulk_budget / 8 || judge(worker, job, key) != PLAN_TAKE)
        return;
    struct build *build = add_build(building, job, key);
    build->is_suggested = true;
    dispatch_get_origin(worker->scheduler, job, &build->origin);
}
