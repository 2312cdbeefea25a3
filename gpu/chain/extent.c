#include "gpu/chain/extent.h"

#include "protocol/common/sizes.h"

/* No copy crosses from one slice of pinned memory to the next. */
#define USUAL_PIN_SLICE (16 * MIB)

/* The distances between the indices of a dimension. */
struct pitches {
    uint64_t host, device;
};

/* Of a dimension's `size` indices a part has `span`. The device has `room` for them, from `place`.
 */
struct dim {
    uint64_t size;
    struct span span;
    uint64_t place, room;
};

static struct dim dense_dim(uint64_t size, struct span span)
{
    return (struct dim){ size, span, 0, span.count };
}

/* Adds the next dimension outwards. It joins the rows, or the outermost level, if it continues them
 * without a gap. */
static inline void add_dim(struct extent *extent, struct pitches *pitch, struct dim dim)
{
    uint32_t rank = extent->rank;
    uint64_t *count = rank ? &extent->levels[rank - 1].count : &extent->width;
    struct pitches covered = { *count, *count };
    if (rank)
        covered = (struct pitches){ saturated_product(*count, extent->levels[rank - 1].pitch),
                                    *count * extent->levels[rank - 1].device_pitch };
    if ((covered.host == pitch->host && covered.device == pitch->device) || dim.span.count <= 1) {
        *count *= dim.span.count;
    } else {
        extent->levels[rank].count = dim.span.count;
        extent->levels[rank].device_pitch = pitch->device;
        extent->levels[extent->rank++].pitch = pitch->host;
    }
    extent->offset += dim.span.first * pitch->host;
    extent->device_offset += dim.place * pitch->device;
    pitch->host = saturated_product(pitch->host, dim.size);
    pitch->device *= dim.room;
}

static void count_in_bytes(struct extent *extent, uint32_t packing)
{
    extent->offset >>= packing;
    extent->device_offset >>= packing;
    extent->width >>= packing;
    for (uint32_t level = 0; level < extent->rank; level++) {
        extent->levels[level].pitch >>= packing;
        extent->levels[level].device_pitch >>= packing;
    }
}

/* `units` are those of the side's length. */
static struct extent locate(const struct chain *chain, const struct chain_side *side,
                            struct part part, struct dim units)
{
    struct extent extent;
    struct pitches pitch = { side->element_bytes, side->element_bytes };
    uint64_t inner_channels = 1;
    extent.offset = extent.device_offset = extent.rank = 0;
    extent.width = side->element_bytes;
    if (side == &chain->output)
        part = chain_result(chain, part);
    for (uint32_t dim = chain->rank - 1; dim > 0; dim--) {
        uint64_t size = side->shape[dim];
        if (dim == chain->step_dim) {
            add_dim(&extent, &pitch, units);
        } else if (chain_is_channel(chain, dim)) {
            add_dim(&extent, &pitch,
                    dense_dim(size, part_channel_span(part, inner_channels, size)));
            inner_channels *= larger(size, 1);
        } else if (!side->slides) {
            add_dim(&extent, &pitch, dense_dim(size, (struct span){ 0, size }));
        }
    }
    if (side == &chain->output && !chain_joins_templates(chain)) {
        uint64_t layers = chain->rows.layers;
        struct span bands = { part.first_template * layers, part.templates * layers };
        add_dim(&extent, &pitch, dense_dim(chain->templates * layers, bands));
    }
    add_dim(&extent, &pitch, dense_dim(chain->planes, (struct span){ part.plane, part.planes }));
    if (side->packing)
        count_in_bytes(&extent, side->packing);
    return extent;
}

struct extent extent_of(const struct chain *chain, const struct chain_side *side, struct part part)
{
    bool is_output = side == &chain->output;
    struct reach reach = chain_reach(side, is_output ? chain_rows(chain, part) : part);
    struct extent extent = locate(
        chain, side, part, dense_dim(side->length, (struct span){ reach.first, reach.count }));
    if (is_output && chain_joins_templates(chain) && !part_has_last_template(chain, part))
        extent.width = 0;
    return extent;
}

struct extent extent_at_most(const struct chain *chain, const struct chain_side *side,
                             struct part size)
{
    bool is_reduced = side == &chain->output && chain->rows.are_grouped;
    uint64_t steps = is_reduced ? divide_up(size.steps, chain->rows.group) : size.steps;
    uint64_t spare = side->granule - 1;
    uint64_t units = saturated_product(steps - 1, side->slide.hop) + side->slide.span;
    units = size.planes > 1 ? side->length : smaller((units + 2 * spare) & ~spare, side->length);
    return locate(chain, side, size, dense_dim(side->length, (struct span){ 0, units }));
}

static uint64_t units_carried(const struct chain *chain, struct reach reach)
{
    return smaller(excess(chain->carried, reach.first), reach.count);
}

struct extent extent_of_input(const struct chain *chain, struct part part)
{
    struct reach reach = chain_reach(&chain->input, part);
    uint64_t old = units_carried(chain, reach);
    struct span fresh = { excess(reach.first, chain->carried), reach.count - old };
    return locate(chain, &chain->input, part,
                  (struct dim){ chain->input.length - chain->carried, fresh, old, reach.count });
}

struct extent extent_of_carry(const struct chain *chain, struct part part, uint64_t plane_units)
{
    struct reach reach = chain_reach(&chain->input, part);
    struct span old = { reach.first, units_carried(chain, reach) };
    return locate(chain, &chain->input, part, (struct dim){ plane_units, old, 0, reach.count });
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
