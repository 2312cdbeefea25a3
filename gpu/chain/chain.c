/* The parts of a compiled chain. */
#include "gpu/chain/chain.h"

#include "protocol/common/sizes.h"

#define ENDLESS_STEPS (UINT64_C(1) << 30)
#define ENDLESS_UNITS (UINT64_C(1) << 60)

void chain_set_piece(struct chain *chain, uint64_t count, const struct advance *advance)
{
    chain->is_stream = true;
    chain->steps = advance->steps;
    chain->carried = advance->carried;
    chain->origin = advance->origin;
    chain->past_steps = advance->past_steps;
    chain->input.length =
        chain->counts_steps ? count * chain->input.slide.hop : advance->carried + count;
    chain->input.slide.lead = advance->lead;
    chain->output.length = advance->rows;
    chain->rows.open_steps = advance->open_steps;
    chain->rows.ends_row = advance->ends_row;
    if (advance->steps == 0 && advance->rows == 0)
        chain->planes = 0;
}

/* How many steps the open row has matters only to the piece that completes it. */
struct piece_key chain_piece_key(uint64_t count, const struct advance *advance)
{
    return (struct piece_key){ .count = count,
                               .carried = advance->carried,
                               .lead = (uint64_t)advance->lead,
                               .steps = advance->steps,
                               .rows = advance->rows,
                               .open_steps =
                                   advance->rows ? advance->open_steps : advance->open_steps > 0,
                               .ends_row = advance->ends_row };
}

void chain_set_endless(struct chain *chain)
{
    chain->steps = ENDLESS_STEPS;
    chain->input.length = chain->output.length = ENDLESS_UNITS;
}

struct part chain_whole(const struct chain *chain)
{
    return (struct part){ .planes = chain->planes,
                          .steps = chain->steps,
                          .channels = chain->channels,
                          .templates = chain->templates };
}

uint64_t part_transforms(struct part part)
{
    return part.planes * part.steps * part.channels;
}

uint64_t chain_taken(const struct chain *chain)
{
    uint64_t samples = 1;
    for (uint32_t dim = 1; dim < chain->rank; dim++)
        if (chain->role[dim] != CHAIN_BATCH)
            samples *= chain->input.shape[dim];
    return samples;
}

struct span part_channel_span(struct part part, uint64_t inner, uint64_t size)
{
    return (struct span){ part.channel ? part.channel / inner % size : 0,
                          smaller(larger(part.channels / inner, 1), size) };
}

struct span chain_pairing_span(const struct chain *chain, struct part part, uint64_t *transforms)
{
    if (chain->filter.pairing == PAIRING_PLANE) {
        *transforms = part.steps * part.channels;
        return (struct span){ part.plane, part.planes };
    }
    bool is_step = chain->filter.pairing == PAIRING_STEP;
    *transforms = is_step ? part.channels : 1;
    return is_step ? (struct span){ part.step, part.steps }
                   : (struct span){ part.channel, part.channels };
}

/* A range that would wrap around is given as all entries. Earlier parts have made most of them. */
struct span chain_entries(const struct chain *chain, struct part part)
{
    const struct chain_filter *filter = &chain->filter;
    struct span wanted = { part.first_template, part.templates };
    if (filter->pairing && filter->is_tuned) {
        wanted.first *= filter->form.count;
        wanted.count *= filter->form.count;
    } else if (filter->pairing) {
        uint64_t transforms, inner = filter->pairing_inner;
        struct span indices = chain_pairing_span(chain, part, &transforms);
        wanted.first = indices.first / inner;
        wanted.count = divide_up(indices.first + indices.count, inner) - wanted.first;
    }
    wanted.first %= filter->entries;
    return wanted.first + wanted.count <= filter->entries ? wanted
                                                          : (struct span){ 0, filter->entries };
}

struct part chain_rows(const struct chain *chain, struct part part)
{
    const struct chain_rows *rows = &chain->rows;
    part = chain_result(chain, part);
    if (!rows->are_grouped)
        return part;
    uint64_t begin = rows->open_steps + part.step, end = begin + part.steps;
    bool ends_row = rows->ends_row && part.step + part.steps == chain->steps;
    part.step = begin / rows->group;
    part.steps = (ends_row ? divide_up(end, rows->group) : end / rows->group) - part.step;
    return part;
}

static uint64_t clamped(int64_t position, uint64_t length)
{
    return position < 0 ? 0 : smaller((uint64_t)position, length);
}

struct reach chain_reach(const struct chain_side *side, struct part part)
{
    const struct slide *slide = &side->slide;
    int64_t start = (int64_t)(part.step * slide->hop) - slide->lead;
    if (part.planes > 1)
        return (struct reach){ 0, side->length, start };
    uint64_t covered = part.steps ? (part.steps - 1) * slide->hop + slide->span : 0;
    uint64_t spare = side->granule - 1, first = clamped(start, side->length) & ~spare;
    uint64_t end = (clamped(start + (int64_t)covered, side->length) + spare) & ~spare;
    return (struct reach){ first, end - first, start - (int64_t)first };
}
