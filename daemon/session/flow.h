/* How far a job's samples have come and gone while it runs. docs/protocol.md gives the rules.
 *
 *     input:   consumed <= passed <= arrived <= consumed + wrap
 *     output:  taken <= ready <= taken + wrap
 *
 * What has arrived is passed to the engine at once, except that a stream first saves from it what
 * later pieces need. Consumed input may be overwritten. */
#ifndef DAEMON_SESSION_FLOW_H
#define DAEMON_SESSION_FLOW_H

#include "gpu/engine.h"

/* All count bytes from the start of an operand. */
struct flow {
    uint64_t arrived, passed, consumed;
    uint64_t ready, taken;
};

/* Takes a client's `advance`. FAULT_INVALID if it claims more than it was allowed. */
int flow_advance(struct flow *flow, const struct job_order *order, uint64_t written, uint64_t taken,
                 struct fault *fault);

/* Whether a wrapped job needs a further `advance` to end, and whether it needs one to go on. */
bool flow_needs_client(const struct flow *flow, const struct job_order *order);
bool flow_is_stalled(const struct flow *flow, const struct job_order *order);

#endif
