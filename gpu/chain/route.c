#include "gpu/chain/route.h"

#include "gpu/chain/chain_stages.h"
#include "protocol/common/sizes.h"

/* The most that a chunk with so many steps or rows covers of the client's array. */
static uint64_t covered_bytes(const struct chain_side *side, uint64_t planes, uint64_t steps)
{
    uint64_t units = smaller((steps - 1) * side->slide.hop + side->slide.span, side->length);
    return planes * side->bands * (planes > 1 ? side->length : units) * side->unit_bytes;
}

void route_size(struct route *route, const struct chain *chain, const struct cut *cut)
{
    const struct chain_side *input = &chain->input, *output = &chain->output;
    uint64_t transforms = cut->planes * cut->steps * chain->transforms_per_step;
    uint64_t count = larger(cut->plan.fft.count, transforms * cut->templates);
    uint64_t rows = chain->reduce.kind ? divide_up(cut->steps, chain->reduce.group) : cut->steps;
    uint64_t complex_bytes = dtype_bytes(dtype_of(true, chain->fft.is_double));
    uint64_t spectra = count * fft_array_bytes(&chain->fft, true);
    route->partials = chain_partials(chain, count);
    const uint64_t sizes[SCRATCH_WORK] = {
        [SCRATCH_SIGNAL] = route->loads ? count * input->fft_bytes : 0,
        [SCRATCH_SPECTRUM] = route->stores ? spectra : 0,
        [SCRATCH_PRODUCT] = chain->filter.templates ? spectra : 0,
        [SCRATCH_ROWS] = chain->reduce.kind ? cut->templates * cut->planes * rows *
                                                  chain_reduce_width(chain) * complex_bytes
                                            : 0,
        [SCRATCH_MEANS] = chain->removes_mean ? transforms * complex_bytes : 0,
        [SCRATCH_PARTIALS] = route->partials * sizeof(struct partial),
    };
    route->scratch_at[0] = 0;
    for (int part = 0; part < SCRATCH_WORK; part++)
        route->scratch_at[part + 1] =
            route->scratch_at[part] + round_up(sizes[part], DEVICE_ALIGNMENT);

    uint64_t up =
        route->loads ? covered_bytes(input, cut->planes, cut->steps) : count * input->fft_bytes;
    uint64_t down = route->stores ? covered_bytes(output, cut->planes, rows) : spectra;
    route->slot_input = route->is_direct ? 0 : round_up(up, DEVICE_ALIGNMENT);
    route->slot_output = route->is_direct ? 0 : round_up(down, DEVICE_ALIGNMENT);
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
    return route->scratch_at[SCRATCH_WORK];
}
