#include "gpu/cut.h"

#include "gpu/sizes.h"

/* The copy engines are slow on narrower rows. */
#define LEAST_ROW_BYTES (2 * KIB)
/* Three slots and the scratch arrays of a full chunk fit well within this many slot sizes. */
#define SLOTS_PER_BUDGET 16

static uint64_t step_cost(const struct chain *chain, const struct chain_side *side)
{
    return larger(side->bands * side->step_bytes, side->fft_bytes * chain->transforms_per_step);
}

static uint64_t steps_per_chunk(const struct chain *chain, const struct cut_rules *rules)
{
    uint64_t cost = larger(step_cost(chain, &chain->input), step_cost(chain, &chain->output));
    uint64_t most_bytes = rules->budget / SLOTS_PER_BUDGET;
    /* The slack keeps the extra bin of a half spectrum from halving the chunk. */
    uint64_t bytes = smaller(rules->slot_size + rules->slot_size / 8, most_bytes);
    uint64_t transforms = power_of_two_below(bytes / (cost / chain->transforms_per_step));
    uint64_t steps = transforms / chain->transforms_per_step;
    if (steps < chain->steps) {
        uint64_t narrowest = larger(smaller(chain->input.step_bytes, chain->output.step_bytes), 1);
        uint64_t wide_enough = smaller(divide_up(LEAST_ROW_BYTES, narrowest), chain->steps);
        steps = larger(steps, smaller(wide_enough, most_bytes / cost));
    }
    return larger(steps, 1);
}

struct cut cut_choose(const struct chain *chain, const struct cut_rules *rules)
{
    uint64_t steps = steps_per_chunk(chain, rules);
    struct cut cut = {
        .planes = larger(smaller(steps / chain->steps, chain->planes), 1),
        .steps = smaller(steps, chain->steps),
        .fft = chain->fft,
    };
    struct part full = { .planes = cut.planes, .steps = cut.steps };
    cut.fft.count = rules->fixes_count ? power_of_two_above(chain_transforms(chain, full)) : 1;
    return cut;
}

struct part cut_next(const struct chain *chain, const struct cut *cut, struct part part)
{
    part.step += part.steps;
    if (part.step == chain->steps) {
        part.step = 0;
        part.plane += part.planes;
    }
    part.planes = smaller(cut->planes, chain->planes - part.plane);
    part.steps = smaller(cut->steps, chain->steps - part.step);
    return part;
}

static void size_side(const struct chain *chain, const struct cut *cut,
                      const struct chain_side *side, bool has_stage, uint64_t *slot,
                      uint64_t *scratch)
{
    struct part full = { .planes = cut->planes, .steps = cut->steps };
    struct extent extent = chain_extent(chain, side, full);
    uint64_t fft_bytes = larger(cut->fft.count, chain_transforms(chain, full)) * side->fft_bytes;
    *slot = round_up(has_stage ? extent.width * extent.height : fft_bytes, DEVICE_ALIGNMENT);
    *scratch = has_stage ? round_up(fft_bytes, DEVICE_ALIGNMENT) : 0;
}

void cut_size_route(const struct chain *chain, const struct cut *cut, struct route *route)
{
    size_side(chain, cut, &chain->input, route->loads, &route->slot_input, &route->scratch_input);
    size_side(chain, cut, &chain->output, route->stores, &route->slot_output,
              &route->scratch_output);
    if (route->is_direct)
        route->slot_input = route->slot_output = 0;
}

struct route cut_copied_route(const struct chain *chain, const struct cut *cut)
{
    struct route route = { .loads = chain->input.needs_stage, .stores = chain->output.needs_stage };
    cut_size_route(chain, cut, &route);
    return route;
}

uint64_t route_slot_bytes(const struct route *route)
{
    return route->slot_input + route->slot_output;
}

uint64_t route_scratch_bytes(const struct route *route)
{
    return route->scratch_input + route->scratch_output;
}
