#include "gpu/chain/route.h"

#include "gpu/chain/chain_stages.h"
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

void route_size(struct route *route, const struct chain *chain, const struct cut *cut)
{
    const struct chain_side *input = &chain->input, *output = &chain->output;
    const struct part size = cut->size;
    uint64_t transforms = part_transforms(size), count = route_scratch_count(cut);
    uint64_t rows = chain->reduce.kind ? divide_up(size.steps, chain->reduce.group) : 0;
    uint64_t complex_bytes = dtype_bytes(dtype_of(true, chain->fft.is_double));
    uint64_t spectra = count * fft_array_bytes(&chain->fft, true);
    route->partials = chain_partials(chain, count);
    const uint64_t sizes[SCRATCH_WORK] = {
        [SCRATCH_SIGNAL] = route->loads ? count * input->fft_bytes : 0,
        [SCRATCH_SPECTRUM] = route->stores ? spectra : 0,
        [SCRATCH_PRODUCT] = chain->filter.templates ? spectra : 0,
        [SCRATCH_ROWS] = cut->templates_at_once * size.planes * rows *
                         chain_reduce_width(chain, size.channels) * complex_bytes,
        [SCRATCH_MEANS] = chain->removes_mean ? transforms * complex_bytes : 0,
        [SCRATCH_PRESUMS] =
            chain->presums ? transforms * chain_taken(chain) / chain->load.taps * complex_bytes : 0,
        [SCRATCH_PARTIALS] = route->partials * sizeof(struct partial),
    };
    route->scratch_at[0] = 0;
    for (int part = 0; part < SCRATCH_WORK; part++)
        route->scratch_at[part + 1] =
            route->scratch_at[part] + round_up(sizes[part], DEVICE_ALIGNMENT);

    route->slot_input = route->slot_output = 0;
    if (route->is_direct)
        return;
    uint64_t up = route->loads ? covered_bytes(chain, input, cut) : count * input->fft_bytes;
    uint64_t down = route->stores ? covered_bytes(chain, output, cut) : spectra;
    route->slot_input = round_up(up, DEVICE_ALIGNMENT);
    route->slot_output = round_up(down, DEVICE_ALIGNMENT);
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
