/* Which jobs may have spools. A spool is held for as long as its client takes, so together they get
 * only a part of a device's memory, and one user only a part of that. */
#include <inttypes.h>

#include "gpu/engine/internals.h"
#include "protocol/common/sizes.h"

#define BUDGET_PER_SPOOLS 4
#define SPOOLS_PER_USER_PART 2
/* The smallest counts as this part of them all, which bounds their number. */
#define MOST_SPOOLS 256

int engine_reserve(struct engine *engine, struct submission *submission,
                   const struct job_order *order, struct fault *fault)
{
    const struct recipe *recipe = prepared_recipe(order->prepared);
    struct share *user = order->share->user ? order->share->user : order->share;
    uint64_t for_all = engine->rules.budget / BUDGET_PER_SPOOLS;
    uint64_t for_user = for_all / SPOOLS_PER_USER_PART;
    gate_init(&submission->gate, recipe, &order->prepared->layout, &order->operands);
    uint64_t bytes =
        larger(block_bytes_for(gate_spool_bytes(&submission->gate)), for_all / MOST_SPOOLS);
    /* A program rounds in its own way, and a reduction must repeat exactly however it is sent. */
    if (order->prepared->spec.reduce && prepared_program(order->prepared))
        return fault_set(fault, FAULT_BUSY, "wrap: a reduction within fuse_limit must come whole");
    if (bytes > for_user)
        return fault_set(fault, FAULT_BUSY,
                         "wrap: the job needs spools of %" PRIu64
                         " bytes, and memory_budget allows a user %" PRIu64,
                         bytes, for_user);
    /* Jobs with spools cannot wait for each other's, so each must fit beside all of them. */
    if (recipe->device_bytes > engine->rules.budget / 2)
        return fault_set(fault, FAULT_BUSY,
                         "wrap: the job needs over half of memory_budget, so it can have no spool");
    if (user->spool_bytes + bytes > for_user || engine->spool_bytes + bytes > for_all ||
        engine->scheduler.starved_count)
        return fault_set(fault, FAULT_BUSY, "wrap: other jobs have the device memory for spools");
    user->spool_bytes += bytes;
    engine->spool_bytes += bytes;
    submission->user = user;
    submission->reserved_bytes = bytes;
    return 0;
}

void engine_unreserve(struct engine *engine, struct submission *submission)
{
    submission->user->spool_bytes -= submission->reserved_bytes;
    engine->spool_bytes -= submission->reserved_bytes;
    submission->reserved_bytes = 0;
    if (submission->gate.block) {
        block_return(submission->gate.block);
        submission->gate.block = NULL;
        scheduler_wake(&engine->scheduler);
    }
}
