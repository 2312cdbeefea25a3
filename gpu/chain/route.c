#include "gpu/chain/route.h"

#include "gpu/chain/demands.h"
#include "gpu/chain/extent.h"
#include "protocol/common/sizes.h"

static uint64_t covered_bytes(const struct chain *chain, const struct chain_side *side,
                              const struct cut *cut)
{
    struct extent extent = extent_at_most(chain, side, cut->size);
    return extent_bytes(&extent);
}

uint64_t route_scratch_count(const struct cut *cut)
{
    return larger(cut->plan.fft.count, part_transforms(cut->size) * cut->templates_at_once);
}

uint64_t route_forward_count(const struct chain *chain, const struct cut *cut)
{
    if (cut->plan.table_rows)
        return plan_forward(&cut->plan).count;
    /* No plan fixes a filter's counts, so its table is made a round at a time. */
    if (chain->filter.entries && chain->shares_forward_fft)
        return larger(part_transforms(cut->size), cut->templates_at_once);
    return route_scratch_count(cut);
}

static uint64_t result_bytes(const struct chain *chain, const struct cut *cut,
                             const struct chain_op *op)
{
    const struct part size = chain_result(chain, cut->size);
    if (op->result_unit == PER_TRANSFORM)
        return part_transforms(cut->size) * op->result_bytes;
    if (op->result_unit == PER_FFT_ROW)
        return (op->is_per_template && chain->shares_forward_fft
                    ? route_scratch_count(cut)
                    : route_forward_count(chain, cut)) *
               op->result_bytes;
    uint64_t rows = size.planes * divide_up(size.steps, chain->rows.group);
    if (op->result_unit == PER_SLICE)
        rows *= divide_up(smaller(size.steps, chain->rows.group), SLICE_STEPS);
    return saturated_product(cut->templates_at_once * rows * size.channels, op->result_bytes);
}

void route_size(struct route *route, const struct chain *chain, const struct cut *cut)
{
    int last = route_last_op(route, chain);
    uint64_t used = 0;
    for (int i = route_first_op(route); i < last; i++) {
        route->array_at[i] = used;
        used += round_up(result_bytes(chain, cut, &chain->ops[i]), DEVICE_ALIGNMENT);
    }
    route->partials = chain_partials(chain, route_scratch_count(cut));
    route->partials_at = used;
    route->scratch_bytes =
        used + round_up(route->partials * sizeof(struct partial), DEVICE_ALIGNMENT);

    /* Where the FFT uses the slot itself, that needs the plan's spare rows too. */
    route->slot_input = route->slot_output = 0;
    if (!route->input_is_direct)
        route->slot_input = round_up(route->loads ? covered_bytes(chain, &chain->input, cut)
                                                  : result_bytes(chain, cut, &chain->ops[0]),
                                     DEVICE_ALIGNMENT);
    if (!route->output_is_direct)
        route->slot_output = round_up(route->stores ? covered_bytes(chain, &chain->output, cut)
                                                    : result_bytes(chain, cut, &chain->ops[last]),
                                      DEVICE_ALIGNMENT);
}

struct route route_copied(const struct chain *chain, const struct cut *cut)
{
    struct route route = { .loads = chain->input.needs_stage, .stores = chain->output.needs_stage };
    route_size(&route, chain, cut);
    return route;
}

uint64_t route_slot_bytes(const struct route *route)
{
    return route->slot_input + route->slot_output;
}

uint64_t route_scratch_bytes(const struct route *route)
{
    return route->scratch_bytes;
}
