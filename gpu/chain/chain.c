/* The parts of a compiled chain. */
#include "gpu/chain/chain.h"

#include "protocol/common/sizes.h"

void chain_set_piece(struct chain *chain, uint64_t count, const struct advance *advance)
{
    chain->is_stream = true;
    chain->steps = advance->steps;
    chain->carried = advance->carried;
    chain->input.length = advance->carried + count;
    chain->input.slide.lead = advance->lead;
    chain->output.length = advance->rows;
    chain->reduce.open_steps = advance->open_steps;
    chain->reduce.ends_row = advance->ends_row;
    if (advance->steps == 0 && advance->rows == 0)
        chain->planes = 0;
}

uint64_t chain_transforms(const struct chain *chain, struct part part)
{
    return part.planes * part.steps * chain->transforms_per_step;
}

uint64_t chain_layers(const struct chain *chain)
{
    return larger(chain->filter.templates, 1) * (chain->reduce.kind == REDUCE_MEAN_MAX ? 2 : 1);
}

struct part chain_rows(const struct chain *chain, struct part part)
{
    const struct chain_reduce *reduce = &chain->reduce;
    if (!reduce->kind)
        return part;
    uint64_t begin = reduce->open_steps + part.step, end = begin + part.steps;
    bool ends_row = reduce->ends_row && part.step + part.steps == chain->steps;
    part.step = begin / reduce->group;
    part.steps = (ends_row ? divide_up(end, reduce->group) : end / reduce->group) - part.step;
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

struct extent chain_extent(const struct chain *chain, const struct chain_side *side,
                           struct part part)
{
    struct reach reach = chain_reach(side, side == &chain->output ? chain_rows(chain, part) : part);
    uint64_t pitch = side->length * side->unit_bytes, height = part.planes * side->bands;
    uint64_t offset = part.plane * side->bands * pitch + reach.first * side->unit_bytes;
    if (reach.count == side->length)
        return (struct extent){ offset, height * pitch, 1, 0 };
    return (struct extent){ offset, reach.count * side->unit_bytes, height, pitch };
}
