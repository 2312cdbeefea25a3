#include "daemon/session/flow.h"

#include <inttypes.h>

#include "protocol/common/sizes.h"

static int check_count(const char *key, uint64_t count, uint64_t most, struct fault *fault)
{
    if (count <= most)
        return 0;
    return fault_set(fault, FAULT_INVALID,
                     "%s: is %" PRIu64 ", and so far the job allows at most %" PRIu64, key, count,
                     most);
}

int flow_advance(struct flow *flow, const struct job_order *order, uint64_t written, uint64_t taken,
                 struct fault *fault)
{
    const struct operands *operands = &order->operands;
    uint64_t room =
        smaller(order->prepared->layout.input_bytes, flow->consumed + operands->input_wrap);
    if (check_count("written", written, room, fault) ||
        check_count("taken", taken, operands->output_wrap ? flow->ready : 0, fault))
        return fault->code;
    flow->arrived = larger(flow->arrived, written);
    flow->taken = larger(flow->taken, taken);
    return 0;
}

static bool lacks_input(const struct flow *flow, const struct job_order *order)
{
    return order->operands.input_wrap && flow->arrived < order->prepared->layout.input_bytes;
}

static bool lacks_room(const struct flow *flow, const struct job_order *order)
{
    uint64_t wrap = order->operands.output_wrap;
    return wrap && flow->taken + wrap < order->prepared->layout.output_bytes;
}

bool flow_needs_client(const struct flow *flow, const struct job_order *order)
{
    return lacks_input(flow, order) || lacks_room(flow, order);
}

bool flow_is_stalled(const struct flow *flow, const struct job_order *order)
{
    return (lacks_input(flow, order) && flow->consumed == flow->arrived) ||
           (lacks_room(flow, order) && flow->ready == flow->taken + order->operands.output_wrap);
}
