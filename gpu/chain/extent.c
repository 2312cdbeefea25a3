#include "gpu/chain/extent.h"

#include "protocol/common/sizes.h"

/* No copy crosses from one slice of pinned memory to the next. */
#define USUAL_PIN_SLICE (16 * MIB)

/* Adds the next dimension outwards, whose indices lie `*pitch` bytes apart. It joins the rows, or
 * the outermost level, if it continues them without a gap. */
static void add_dim(struct extent *extent, uint64_t *pitch, uint64_t size, struct span span)
{
    uint32_t rank = extent->rank;
    uint64_t *count = rank ? &extent->levels[rank - 1].count : &extent->width;
    uint64_t covered = rank ? saturated_product(*count, extent->levels[rank - 1].pitch) : *count;
    if (covered == *pitch || span.count <= 1) {
        *count *= span.count;
    } else {
        extent->levels[rank].count = span.count;
        extent->levels[extent->rank++].pitch = *pitch;
    }
    extent->offset += span.first * *pitch;
    *pitch = saturated_product(*pitch, size);
}

/* `units` are those that the part covers of the side's `length`. */
static struct extent locate(const struct chain *chain, const struct chain_side *side,
                            struct part part, uint64_t length, struct span units)
{
    struct extent extent;
    uint64_t pitch = side->element_bytes, inner_channels = 1;
    extent.offset = extent.rank = 0;
    extent.width = pitch;
    for (uint32_t dim = chain->rank - 1; dim > 0; dim--) {
        uint64_t size = side->shape[dim];
        if (dim == chain->step_dim) {
            add_dim(&extent, &pitch, length, units);
        } else if (chain_is_channel(chain, dim)) {
            add_dim(&extent, &pitch, size, part_channel_span(part, inner_channels, size));
            inner_channels *= larger(size, 1);
        } else if (!side->slides) {
            add_dim(&extent, &pitch, size, (struct span){ 0, size });
        }
    }
    if (side == &chain->output) {
        uint64_t layers = chain->rows.layers;
        add_dim(&extent, &pitch, larger(chain->filter.templates, 1) * layers,
                (struct span){ part.first_template * layers, part.templates * layers });
    }
    add_dim(&extent, &pitch, chain->planes, (struct span){ part.plane, part.planes });
    return extent;
}

struct extent extent_of(const struct chain *chain, const struct chain_side *side, struct part part)
{
    struct reach reach = chain_reach(side, side == &chain->output ? chain_rows(chain, part) : part);
    return locate(chain, side, part, side->length, (struct span){ reach.first, reach.count });
}

struct extent extent_at_most(const struct chain *chain, const struct chain_side *side,
                             struct part size)
{
    bool is_reduced = side == &chain->output && chain->rows.are_grouped;
    uint64_t steps = is_reduced ? divide_up(size.steps, chain->rows.group) : size.steps;
    uint64_t units = saturated_product(steps - 1, side->slide.hop) + side->slide.span;
    units = size.planes > 1 ? side->length : smaller(units, side->length);
    return locate(chain, side, size, side->length, (struct span){ 0, units });
}

struct extent extent_of_units(const struct chain *chain, struct part part, uint64_t plane_units,
                              uint64_t first, uint64_t count)
{
    return locate(chain, &chain->input, part, plane_units, (struct span){ first, count });
}

struct extent extent_of_input(const struct chain *chain, struct part part)
{
    const struct chain_side *input = &chain->input;
    struct reach reach = chain_reach(input, part);
    uint64_t first = excess(reach.first, chain->carried);
    return extent_of_units(chain, part, input->length - chain->carried, first,
                           excess(reach.first + reach.count, chain->carried) - first);
}

uint32_t extent_copied_level(const struct extent *extent)
{
    uint32_t best = 0;
    uint64_t most = 0;
    for (uint32_t level = 0; level < extent->rank; level++) {
        uint64_t rows = smaller(extent->levels[level].count,
                                USUAL_PIN_SLICE / larger(extent->levels[level].pitch, 1));
        if (rows > most) {
            most = rows;
            best = level;
        }
    }
    return best;
}

uint64_t extent_rows(const struct extent *extent)
{
    uint64_t rows = 1;
    for (uint32_t level = 0; level < extent->rank; level++)
        rows = saturated_product(rows, extent->levels[level].count);
    return rows;
}

uint64_t extent_bytes(const struct extent *extent)
{
    return saturated_product(extent_rows(extent), extent->width);
}

uint64_t extent_end(const struct extent *extent)
{
    uint64_t end = extent->offset + extent->width;
    for (uint32_t level = 0; level < extent->rank; level++)
        end += (extent->levels[level].count - 1) * extent->levels[level].pitch;
    return extent_bytes(extent) ? end : 0;
}
