/* Which plans a worker has built, and what follows when a build ends.
 *
 * Builds run side by side, so that a slow one delays only its own connection. A connection has one
 * at a time and a user two, and a user's second never takes the last place. A build is abandoned
 * once no job waits for it, and its jobs fail after compile_timeout. */
#ifndef GPU_WORKER_BUILDING_H
#define GPU_WORKER_BUILDING_H

#include "gpu/plans/planner.h"
#include "protocol/common/clock.h"

/* How often a worker looks after its builds. */
#define BUILDING_REVIEW_NS (50 * NS_PER_MS)

struct worker;

enum build_state { BUILD_UNUSED, BUILD_NEEDS_ROOM, BUILD_RUNNING };

struct build {
    enum build_state state;
    struct plan_key key;
    struct origin origin;
    uintptr_t connection; /* its share, which may be gone */
    uint64_t user_id;
    bool is_suggested; /* no job waits for it */
    bool was_short;    /* the device had less memory than the budget: this is the second try */
    struct plan *plan; /* while it runs */
    uint64_t running_ns;
};

struct building {
    struct build builds[PLANNER_MOST_BUILDS];
    unsigned count;         /* of those in use */
    bool is_stale;          /* a build has ended since the parked jobs were last looked at */
    uint64_t seen_parkings; /* the scheduler's parking_changes then */
    uint64_t reviewed_at;
    struct plan_key failed;            /* the last that could not be built */
    uint64_t retry_at, retry_pause_ns; /* when merging may suggest that one again */
};

/* Takes in a build that has ended, and lets the jobs that wait for it go on or fail. Returns
 * whether there was one. */
bool building_collect(struct worker *worker);

/* Orders the next plan that is wanted, once there is room. Returns whether anything came of it. */
bool building_order(struct worker *worker);

/* Asks on a running job's behalf for a plan that no job waits for, if that takes nothing from
 * those that jobs need. */
void building_suggest(struct worker *worker, const struct job *job, const struct plan_key *key);

#endif
