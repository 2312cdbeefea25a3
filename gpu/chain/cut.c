#include "gpu/chain/cut.h"

#include "gpu/chain/chain_stages.h"
#include "protocol/common/sizes.h"

/* The copy engines are slow on narrower rows. */
#define LEAST_ROW_BYTES (2 * KIB)
/* Three slots and the scratch arrays of a full chunk fit well within this many times its size. */
#define SLOTS_PER_BUDGET 16
/* Where little crosses the link, the FFT's arrays may be this many times a slot's size. */
#define FFT_BYTES_PER_LINK_BYTE 4
/* A chunk of a reduction also moves a row's partial results, so it should have several steps. */
#define LEAST_REDUCED_STEPS 8

/* The link carries both ways at once, so the larger side counts. */
static uint64_t step_link_bytes(const struct chain *chain)
{
    const struct chain_side *input = &chain->input, *output = &chain->output;
    uint64_t up = saturated_product(input->bands * input->unit_bytes, input->slide.hop);
    uint64_t down = output->bands * output->unit_bytes * output->slide.hop;
    return larger(up, chain->reduce.kind ? down / chain->reduce.group : down);
}

static uint64_t transform_bytes(const struct chain *chain)
{
    return larger(chain->input.fft_bytes, chain->output.fft_bytes);
}

uint64_t cut_step_cost(const struct chain *chain)
{
    uint64_t computed = saturated_product(chain->transforms_per_step * transform_bytes(chain),
                                          larger(chain->filter.templates, chain->load.taps));
    return larger(larger(step_link_bytes(chain), computed / FFT_BYTES_PER_LINK_BYTE), 1);
}

/* The slack keeps the extra bin of a half spectrum from halving the chunk. */
static uint64_t chunk_bytes(const struct cut_rules *rules)
{
    return rules->slot_size + rules->slot_size / 8;
}

static uint64_t steps_per_chunk(const struct chain *chain, const struct cut_rules *rules)
{
    uint64_t per_step = chain->transforms_per_step;
    uint64_t most = rules->budget / SLOTS_PER_BUDGET /
                    larger(step_link_bytes(chain), per_step * transform_bytes(chain));
    uint64_t wanted = chunk_bytes(rules) * per_step / cut_step_cost(chain);
    uint64_t steps = power_of_two_below(smaller(wanted, most * per_step)) / per_step;
    uint64_t least = chain->reduce.kind ? LEAST_REDUCED_STEPS : 1;
    if (chain->input.bands > 1) {
        uint64_t narrowest = smaller(chain->input.unit_bytes, chain->output.unit_bytes);
        least = divide_up(LEAST_ROW_BYTES, larger(narrowest, 1));
    }
    return larger(larger(steps, smaller(smaller(least, most), chain->steps)), 1);
}

/* Several planes are copied whole, with any samples that no step takes. */
static uint64_t planes_per_chunk(const struct chain *chain, const struct cut_rules *rules,
                                 uint64_t steps)
{
    if (chain->is_stream)
        return 1;
    const struct chain_side *input = &chain->input, *output = &chain->output;
    uint64_t plane_bytes = larger(input->bands * input->length * input->unit_bytes,
                                  output->bands * output->length * output->unit_bytes);
    uint64_t most = smaller(chunk_bytes(rules), rules->budget / SLOTS_PER_BUDGET);
    return larger(
        smaller(smaller(steps / chain->steps, chain->planes), most / larger(plane_bytes, 1)), 1);
}

static uint64_t plan_count(const struct chain *chain, uint64_t transforms, uint64_t most)
{
    uint64_t count = power_of_two_above(chain->is_stream ? most : transforms);
    while (chain->is_stream && count / STREAM_COUNT_RATIO >= larger(transforms, 1))
        count /= STREAM_COUNT_RATIO;
    return count;
}

struct cut cut_choose(const struct chain *chain, const struct cut_rules *rules)
{
    uint64_t steps = steps_per_chunk(chain, rules);
    struct cut cut = {
        .planes = planes_per_chunk(chain, rules, steps),
        .steps = smaller(steps, larger(chain->steps, 1)),
        .plan = { chain->fft, chain->window, chain->filter.templates > 0 },
    };
    uint64_t transforms = cut.planes * cut.steps * chain->transforms_per_step;
    uint64_t fft_bytes =
        smaller(chunk_bytes(rules) * FFT_BYTES_PER_LINK_BYTE, rules->budget / SLOTS_PER_BUDGET);
    uint64_t room = power_of_two_below(fft_bytes / transform_bytes(chain));
    uint64_t most = chain->is_stream ? steps * chain->transforms_per_step : transforms;
    cut.templates = larger(smaller(chain->filter.templates, room / most), 1);
    cut.plan.fft.count = rules->fixes_count
                             ? plan_count(chain, transforms * cut.templates, most * cut.templates)
                             : 1;
    return cut;
}

struct part cut_next(const struct chain *chain, const struct cut *cut, struct part part)
{
    part.step += part.steps;
    if (part.step == chain->steps) {
        part.step = 0;
        part.plane += part.planes;
    }
    uint64_t left = chain->steps - part.step, group = chain->reduce.group;
    part.planes = smaller(cut->planes, chain->planes - part.plane);
    part.steps = smaller(cut->steps, left);
    if (!chain->reduce.kind)
        return part;
    uint64_t earlier = (chain->reduce.open_steps + part.step) % group;
    if (earlier)
        part.steps = smaller(part.steps, group - earlier);
    else if (part.steps > group && !(part.steps == left && chain->reduce.ends_row))
        part.steps -= part.steps % group;
    return part;
}

uint64_t cut_open_row_bytes(const struct chain *chain, const struct cut *cut)
{
    bool shares_rows = chain->is_stream ? chain->reduce.group > 1
                                        : smaller(chain->reduce.group, chain->steps) > cut->steps;
    if (!chain->reduce.kind || !shares_rows)
        return 0;
    return (chain->is_stream ? chain->planes : 1) * larger(chain->filter.templates, 1) *
           chain_reduce_width(chain) * sizeof(struct partial);
}
