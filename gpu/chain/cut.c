#include "gpu/chain/cut.h"

#include "gpu/chain/cost.h"
#include "gpu/chain/demands.h"
#include "gpu/chain/extent.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* The copy engines are slow on narrower rows. */
#define LEAST_ROW_BYTES (2 * KIB)
/* Long signals lie too far apart to share a copy, and the link idles between two. */
#define LEAST_BAND_BYTES (4 * MIB)
/* Three slots and the scratch arrays of a full chunk fit well within this many times its size. */
#define SLOTS_PER_BUDGET 16
/* A chunk of a reduction also moves a row's partial results, so its FFTs' arrays should be several
 * times as large. */
#define LEAST_REDUCED_STEPS 8
#define ARRAYS_PER_STATE 4
/* Each round of templates takes several launches, during which the worker serves nobody else. */
#define MOST_TEMPLATE_ROUNDS 32
/* A filter's table is made in about this many batches, since each also takes several launches. */
#define TABLE_BATCHES 64

/* The slack keeps the extra bin of a half spectrum from halving the chunk. */
static uint64_t chunk_bytes(const struct cut_rules *rules)
{
    return rules->slot_size + rules->slot_size / 8;
}

static uint64_t hop_bytes(const struct chain_side *side)
{
    return saturated_product(side->unit_bytes, side->slide.hop) >> side->packing;
}

static uint64_t least_steps(const struct chain *chain, uint64_t step_bytes)
{
    const struct part step = { .planes = 1, .channels = chain->channels, .templates = 1 };
    uint64_t least = 1;
    if (chain->rows.are_grouped) {
        uint64_t state_steps = chain_state_bytes(chain, step) / larger(step_bytes, 1);
        least = larger(LEAST_REDUCED_STEPS, power_of_two_below(state_steps) * ARRAYS_PER_STATE);
    }
    if (chain->input.bands <= 1)
        return least;
    if (chain->input.slides)
        return larger(least, LEAST_BAND_BYTES / larger(hop_bytes(&chain->input), 1));
    uint64_t narrowest = smaller(hop_bytes(&chain->input), hop_bytes(&chain->output));
    return larger(least, divide_up(LEAST_ROW_BYTES, larger(narrowest, 1)));
}

static uint64_t steps_per_chunk(const struct chain *chain, const struct cut_rules *rules)
{
    uint64_t channels = chain->channels;
    uint64_t step_bytes = saturated_product(channels, chain_footprint(chain));
    uint64_t most = rules->budget / SLOTS_PER_BUDGET / larger(cost_step_bytes(chain), step_bytes);
    uint64_t wanted = saturated_product(chunk_bytes(rules), channels) / cost_of_step(chain);
    uint64_t steps = power_of_two_below(smaller(wanted, most * channels)) / channels;
    uint64_t least = least_steps(chain, step_bytes);
    return larger(larger(steps, smaller(smaller(least, most), chain->steps)), 1);
}

/* Several planes are copied whole, with any samples that no step takes. */
static uint64_t planes_per_chunk(const struct chain *chain, const struct cut_rules *rules,
                                 uint64_t steps)
{
    uint64_t plane_bytes =
        larger(side_plane_bytes(&chain->input), side_plane_bytes(&chain->output));
    uint64_t most = smaller(chunk_bytes(rules) / larger(cost_of_plane_copies(chain), 1),
                            rules->budget / SLOTS_PER_BUDGET / larger(plane_bytes, 1));
    return larger(smaller(smaller(steps / chain->steps, chain->planes), most), 1);
}

/* To the power of two below, since a plan's count is one. */
static uint64_t halved(uint64_t count)
{
    return larger(power_of_two_above(count) / 2, 1);
}

/* The channels of the dimensions that a part of so many has whole, and with the one it has in part.
 */
static void find_channel_dim(const struct chain *chain, uint64_t channels, uint64_t *inner,
                             uint64_t *period)
{
    *inner = *period = 1;
    for (uint32_t dim = chain->rank - 1; dim > 0 && *period < channels; dim--) {
        if (chain_is_channel(chain, dim)) {
            *inner = *period;
            *period *= larger(chain->input.shape[dim], 1);
        }
    }
}

/* Halves whichever of its templates, channels and steps leaves the cheapest part. */
static struct part shrunk(const struct chain *chain, struct part size)
{
    if (size.planes > 1) {
        size.planes = halved(size.planes);
        return size;
    }
    struct part choices[] = { size, size, size }, best = size;
    const uint64_t counts[] = { size.templates, chain->keeps_channels ? 1 : size.channels,
                                size.steps };
    uint64_t inner, period, least = UINT64_MAX;
    find_channel_dim(chain, size.channels, &inner, &period);
    choices[0].templates = halved(size.templates);
    choices[1].channels = halved(size.channels / inner) * inner;
    choices[2].steps = halved(size.steps);
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        uint64_t cost = counts[i] > 1 ? cost_of_part(chain, choices[i]) : UINT64_MAX;
        if (cost < least) {
            least = cost;
            best = choices[i];
        }
    }
    return best;
}

static struct part choose_size(const struct chain *chain, const struct cut_rules *rules)
{
    struct part size = chain_whole(chain);
    uint64_t steps = steps_per_chunk(chain, rules), limit = CUT_MOST_SLOTS * rules->slot_size;
    size.planes = planes_per_chunk(chain, rules, steps);
    size.steps = smaller(steps, chain->steps);
    uint64_t cost = cost_of_part(chain, size);
    if (cost <= limit)
        return size;
    const struct part one = { .planes = 1,
                              .steps = 1,
                              .channels = chain->keeps_channels ? chain->channels : 1,
                              .templates = 1 };
    limit = larger(limit, saturated_product(2, cost_of_part(chain, one)));
    for (; cost > limit && (part_transforms(size) > one.channels || size.templates > 1);
         cost = cost_of_part(chain, size))
        size = shrunk(chain, size);
    return size;
}

/* All pieces of a stream are cut alike, since they share its plans and its open row. */
static struct part choose_stream_size(const struct chain *piece, const struct cut_rules *rules)
{
    struct chain endless = *piece;
    chain_set_endless(&endless);
    return choose_size(&endless, rules);
}

static uint64_t plan_count(const struct chain *chain, uint64_t transforms, uint64_t most)
{
    uint64_t count = power_of_two_above(most);
    while (chain->is_stream && count / STREAM_COUNT_RATIO >= transforms)
        count /= STREAM_COUNT_RATIO;
    return count;
}

/* The most templates whose arrays fit in the largest chunk: those of a round's results, and those
 * in which the templates' own spectra are made. */
static uint64_t templates_at_once(const struct chain *chain, const struct cut_rules *rules,
                                  struct part size)
{
    uint64_t bytes = smaller(CUT_MOST_SLOTS * rules->slot_size, rules->budget / SLOTS_PER_BUDGET);
    uint64_t rows = power_of_two_below(bytes / larger(chain_round_footprint(chain), 1));
    uint64_t entries = power_of_two_below(bytes / larger(chain_footprint(chain), 1));
    return larger(smaller(smaller(size.templates, entries), rows / part_transforms(size)), 1);
}

/* The fewest rows of the forward FFT's plan, which also transforms the filters. More rows make the
 * table in fewer launches, but every chunk then pays for the rows that its signal leaves unused. */
static uint64_t table_rows(const struct chain *chain, const struct cut_rules *rules,
                           uint64_t at_once)
{
    uint64_t rows = saturated_product(chain->filter.entries, chain->filter.form.partitions);
    uint64_t wanted = larger(at_once, chain->filter.is_plain ? 1 : rows / TABLE_BATCHES);
    uint64_t most = rules->slot_size / FFT_BYTES_PER_LINK_BYTE / chain_footprint(chain);
    return smaller(power_of_two_above(wanted), power_of_two_below(most));
}

/* A short piece has room for several planes in a chunk, unless each has an open row, or packets
 * that take copies of their own. */
static void fit_piece(const struct chain *piece, const struct cut_rules *rules, struct cut *cut)
{
    if (piece->rows.are_grouped || piece->input.packets.header || !piece->steps ||
        !cut_keeps_steps_whole(piece, cut))
        return;
    struct part size = cut->size;
    size.planes = planes_per_chunk(piece, rules, size.steps);
    size.steps = smaller(size.steps, piece->steps);
    while (size.planes > 1 && cost_of_part(piece, size) > CUT_MOST_SLOTS * rules->slot_size)
        size.planes = halved(size.planes);
    cut->size = size;
}

struct cut cut_choose(const struct chain *chain, const struct cut_rules *rules)
{
    struct cut cut = {
        .size = (chain->is_stream ? choose_stream_size : choose_size)(chain, rules),
        .plan = { chain->fft, chain->window, chain->inverse_length },
    };
    uint64_t most = part_transforms(cut.size), inner;
    uint64_t at_once = cut.templates_at_once =
        chain->templates > 1 ? templates_at_once(chain, rules, cut.size) : 1;
    cut.size.templates = smaller(cut.size.templates, MOST_TEMPLATE_ROUNDS * at_once);
    if (chain->is_stream)
        fit_piece(chain, rules, &cut);
    cut.size.steps = smaller(cut.size.steps, larger(chain->steps, 1));
    cut.cost = cost_of_part(chain, cut.size);
    find_channel_dim(chain, cut.size.channels, &inner, &cut.channel_period);
    cut.plan.fft.count =
        rules->fixes_count ? plan_count(chain, part_transforms(cut.size) * at_once, most * at_once)
                           : 1;
    if (rules->fixes_count && chain->inverse_length) {
        cut.plan.forward_sharers = chain->shares_forward_fft ? power_of_two_below(at_once) : 1;
        cut.plan.table_rows = table_rows(chain, rules, at_once);
    }
    return cut;
}

bool cut_keeps_steps_whole(const struct chain *chain, const struct cut *cut)
{
    return cut->size.channels == chain->channels && cut->size.templates >= chain->templates;
}

/* The chunk that starts where `part` does. */
static struct part chunk_at(const struct chain *chain, const struct cut *cut, struct part part)
{
    uint64_t left = chain->steps - part.step, group = chain->rows.group;
    uint64_t channel = part.channel ? part.channel % cut->channel_period : 0;
    part.planes = smaller(cut->size.planes, chain->planes - part.plane);
    part.steps = smaller(cut->size.steps, left);
    part.channels = smaller(cut->size.channels, cut->channel_period - channel);
    part.templates = smaller(cut->size.templates, chain->templates - part.first_template);
    if (!chain->rows.are_grouped)
        return part;
    uint64_t earlier = (chain->rows.open_steps + part.step) % group;
    if (earlier)
        part.steps = smaller(part.steps, group - earlier);
    else if (part.steps > group && !(part.steps == left && chain->rows.ends_row))
        part.steps -= part.steps % group;
    return part;
}

struct part cut_first(const struct chain *chain, const struct cut *cut)
{
    return chunk_at(chain, cut, (struct part){ 0 });
}

/* Moves an index on, and returns whether it has wrapped around. */
static bool wraps(uint64_t *index, uint64_t count, uint64_t size)
{
    *index = *index + count < size ? *index + count : 0;
    return *index == 0;
}

struct part cut_next(const struct chain *chain, const struct cut *cut, struct part part)
{
    bool has_wrapped = chain->state_kind == STATE_ROW
                           ? wraps(&part.step, part.steps, chain->steps) &&
                                 wraps(&part.first_template, part.templates, chain->templates)
                           : wraps(&part.first_template, part.templates, chain->templates) &&
                                 wraps(&part.step, part.steps, chain->steps);
    if (has_wrapped && wraps(&part.channel, part.channels, chain->channels))
        part.plane += part.planes;
    return chunk_at(chain, cut, part);
}

/* Once steps are cut, later chunks come back to the start of the plane. */
static struct part earliest_from(const struct chain *chain, const struct cut *cut, struct part part)
{
    if (!cut_keeps_steps_whole(chain, cut))
        part.step = part.channel = part.first_template = 0;
    return part;
}

uint64_t cut_input_before(const struct chain *chain, const struct cut *cut, struct part part)
{
    return packets_bytes(chain->input.packets,
                         extent_of_input(chain, earliest_from(chain, cut, part)).offset);
}

uint64_t cut_output_before(const struct chain *chain, const struct cut *cut, struct part part)
{
    return extent_of(chain, &chain->output, earliest_from(chain, cut, part)).offset;
}

uint64_t cut_span(const struct chain *chain, const struct cut *cut, const struct chain_side *side)
{
    struct extent extent = extent_at_most(chain, side, cut->size);
    uint64_t bytes = !cut_keeps_steps_whole(chain, cut) || side->bands > 1
                         ? cut->size.planes * side_plane_bytes(side)
                         : extent_bytes(&extent);
    return packets_bytes(side->packets, bytes) + side->packets.header;
}

/* A job's chunks finish one box of channels before the next. A stream comes back to all of them. */
static bool keeps_every_box(const struct chain *chain)
{
    return chain->is_stream && chain->state_kind != STATE_SEARCH;
}

uint64_t cut_state_bytes(const struct chain *chain, const struct cut *cut)
{
    if (!cost_passes_state(chain, cut->size))
        return 0;
    return chain_state_bytes(chain, keeps_every_box(chain) ? chain_whole(chain) : cut->size);
}

/* A stream's state lies as [plane][box of channels][template][channel]. A history has no templates.
 */
uint64_t cut_state_offset(const struct chain *chain, struct part part)
{
    if (!keeps_every_box(chain))
        return 0;
    struct part planes = chain_whole(chain), channels = planes, templates = part;
    planes.planes = part.plane;
    channels.planes = part.channel > 0;
    channels.channels = part.channel;
    templates.planes = chain->state_kind == STATE_ROW;
    templates.templates = part.first_template;
    return chain_state_bytes(chain, planes) + chain_state_bytes(chain, channels) +
           chain_state_bytes(chain, templates);
}
