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
    chain->input.length = advance->carried + count;
    chain->input.slide.lead = advance->lead;
    chain->output.length = advance->rows;
    chain->rows.open_steps = advance->open_steps;
    chain->rows.ends_row = advance->ends_row;
    if (advance->steps == 0 && advance->rows == 0)
        chain->planes = 0;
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
                          .templates = larger(chain->filter.templates, 1) };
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

struct part chain_rows(const struct chain *chain, struct part part)
{
    const struct chain_rows *rows = &chain->rows;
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
    uint64_t first = clamped(start, side->length);
    return (struct reach){ first, clamped(start + (int64_t)covered, side->length) - first,
                           start - (int64_t)first };
}
