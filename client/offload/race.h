/* One shape's race between the CPU and the daemon. It has no lock and no clock.
 *
 * A trial is a call on the side that is not known to be the faster. All shapes pay for their trials
 * and warm-ups from one `credit`, in nanoseconds, which earns a fixed share of every call's time.
 */
#ifndef CLIENT_OFFLOAD_RACE_H
#define CLIENT_OFFLOAD_RACE_H

#include "client/offload/offload.h"

enum side { SIDE_CPU, SIDE_DAEMON };
enum plan_state { PLAN_COLD, PLAN_WARMING, PLAN_WARM };

/* All zeros is a new shape. */
struct race {
    enum plan_state plan;
    enum side leader;
    uint64_t calls[2], estimate_ns[2]; /* by side */
    uint64_t cpu_total_ns;
    uint64_t calls_to_trial; /* that the leader gets before the next trial */
    unsigned trials;         /* since the lead last changed */
    bool in_trial;
    int64_t advance_ns; /* what the running trial has been charged */
};

/* Returns OFFLOAD_CPU, OFFLOAD_WARM or OFFLOAD_DAEMON. */
enum offload_route race_choose(struct race *race, uint64_t bytes, int64_t *credit,
                               enum offload_reason *reason);
void race_record(struct race *race, enum side side, uint64_t ns, int64_t *credit);
/* The plan is gone, and with it any trial. The times stay. */
void race_cool(struct race *race);

#endif
