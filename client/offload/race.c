#include "client/offload/race.h"

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define CREDIT_SHARE 32 /* trials may cost one part in so many of all calls' time */

/* A shape earns a plan by this many calls and this much time on the CPU. A large one gets it at
 * once, since a single call on the CPU outweighs the cost of asking. */
#define CALLS_BEFORE_PLAN 2
#define TIME_BEFORE_PLAN (10 * NS_PER_MS)
#define LARGE_BYTES (32 * MIB)
#define WARM_UP_COST ((int64_t)NS_PER_MS / 2)

/* A slow daemon's time. It only prices the first trial. */
#define GUESSED_LATENCY (100 * NS_PER_US)
#define GUESSED_BYTES_PER_NS 4

/* The calls between trials double from the first to the last. */
#define FIRST_INTERVAL UINT64_C(8)
#define MOST_DOUBLINGS 7

static enum side other(enum side side)
{
    return side == SIDE_CPU ? SIDE_DAEMON : SIDE_CPU;
}

/* A first call also faults pages in and fills caches, so the next is hoped to take half as long. */
static int64_t hoped_ns(const struct race *race, enum side side, uint64_t bytes)
{
    if (race->calls[side] == 0)
        return (int64_t)(GUESSED_LATENCY + bytes / GUESSED_BYTES_PER_NS);
    return (int64_t)race->estimate_ns[side] / (race->calls[side] == 1 ? 2 : 1);
}

static bool deserves_plan(const struct race *race, uint64_t bytes, int64_t credit)
{
    if (bytes >= LARGE_BYTES)
        return credit >= -WARM_UP_COST * CREDIT_SHARE;
    return race->calls[SIDE_CPU] >= CALLS_BEFORE_PLAN && race->cpu_total_ns >= TIME_BEFORE_PLAN &&
           credit >= WARM_UP_COST;
}

/* The expected loss is charged in advance, so that threads cannot all spend the same credit. */
static bool start_trial(struct race *race, uint64_t bytes, int64_t *credit)
{
    if (race->calls_to_trial > 0) {
        race->calls_to_trial--;
        return false;
    }
    enum side rival = other(race->leader);
    int64_t loss = hoped_ns(race, rival, bytes) - hoped_ns(race, race->leader, bytes);
    bool completes_first_look = race->calls[rival] == 1 && loss <= 0;
    if (loss < 0)
        loss = 0;
    if (race->calls[race->leader] == 0 || (*credit < loss && !completes_first_look))
        return false;
    *credit -= loss;
    race->advance_ns = loss;
    race->in_trial = true;
    race->calls_to_trial = FIRST_INTERVAL << smaller(race->trials++, MOST_DOUBLINGS);
    return true;
}

enum offload_route race_choose(struct race *race, uint64_t bytes, int64_t *credit,
                               enum offload_reason *reason)
{
    if (race->plan == PLAN_COLD && deserves_plan(race, bytes, *credit)) {
        *credit -= WARM_UP_COST;
        race->plan = PLAN_WARMING;
        *reason = OFFLOAD_WARMING;
        return OFFLOAD_WARM;
    }
    if (race->plan != PLAN_WARM) {
        *reason = race->plan == PLAN_COLD ? OFFLOAD_RARE : OFFLOAD_WARMING;
        return OFFLOAD_CPU;
    }
    bool is_trial = start_trial(race, bytes, credit);
    if ((race->leader == SIDE_DAEMON) != is_trial) {
        *reason = is_trial ? OFFLOAD_DAEMON_TRIAL : OFFLOAD_DAEMON_FASTER;
        return OFFLOAD_DAEMON;
    }
    if (is_trial)
        *reason = OFFLOAD_CPU_TRIAL;
    else
        *reason = race->calls[SIDE_DAEMON] ? OFFLOAD_CPU_FASTER : OFFLOAD_RARE;
    return OFFLOAD_CPU;
}

/* A moving average, which one stalled call raises by a quarter at most. */
static uint64_t smooth(uint64_t estimate, uint64_t ns)
{
    return (3 * estimate + smaller(ns, 2 * estimate)) / 4;
}

/* The daemon is shared, so it takes the lead only by a tenth or more. */
static enum side faster_side(const struct race *race)
{
    uint64_t cpu = race->estimate_ns[SIDE_CPU], daemon = race->estimate_ns[SIDE_DAEMON];
    uint64_t margin = race->leader == SIDE_CPU ? cpu / 10 : 0;
    return race->calls[SIDE_DAEMON] && daemon + margin < cpu ? SIDE_DAEMON : SIDE_CPU;
}

void race_record(struct race *race, enum side side, uint64_t ns, int64_t *credit)
{
    *credit += (int64_t)(ns / CREDIT_SHARE);
    bool ends_trial = race->in_trial && side != race->leader;
    if (ends_trial) {
        uint64_t usual = race->estimate_ns[race->leader];
        *credit += race->advance_ns - (int64_t)(ns > usual ? ns - usual : 0);
        race->in_trial = false;
    }
    if (side == SIDE_CPU)
        race->cpu_total_ns += ns;
    /* Neither a first call's time nor one from before the last trial is worth keeping. */
    bool replaces = ends_trial || race->calls[side] < 2;
    race->estimate_ns[side] = replaces ? ns : smooth(race->estimate_ns[side], ns);
    race->calls[side]++;

    enum side leader = faster_side(race);
    if (leader != race->leader) {
        race->leader = leader;
        race->in_trial = false;
        race->trials = 0;
        race->calls_to_trial = FIRST_INTERVAL;
    }
    if (!race->in_trial && race->calls[other(leader)] == 1)
        race->calls_to_trial = 0;
}

void race_cool(struct race *race)
{
    race->plan = PLAN_COLD;
    race->in_trial = false;
}
