#include "gpu/chain/cost.h"

#include "gpu/chain/demands.h"
#include "gpu/chain/extent.h"
#include "protocol/common/sizes.h"

/* A copy engine takes this long for any row, and the driver this long for a further call. */
#define ROW_COST 256
#define CALL_COST (64 * KIB)
/* A device gathers so many bytes of a view while one crosses the link. */
#define DEVICE_BYTES_PER_LINK_BYTE 8

static uint64_t link_bytes(const struct chain_side *side, uint64_t bytes)
{
    return side->is_on_device ? bytes / DEVICE_BYTES_PER_LINK_BYTE : bytes;
}

/* A packet is a row of a copy, and each end of a row of samples may take a copy of its own. */
static uint64_t packets_cost(struct packets packets, const struct extent *extent)
{
    uint64_t each = larger(extent->width, extent->width / packets.payload * ROW_COST);
    uint64_t rows = extent_rows(extent);
    return saturated_product(rows, each) + saturated_product(excess(rows, 1), 3 * CALL_COST);
}

static uint64_t copy_cost(const struct chain_side *side, const struct extent *extent)
{
    uint64_t rows = extent_rows(extent);
    if (side->packets.header)
        return packets_cost(side->packets, extent);
    if (extent->rank == 0 || rows == 0 || side->is_on_device)
        return link_bytes(side, extent_bytes(extent));
    uint64_t calls = rows / extent->levels[extent_copied_level(extent)].count;
    return saturated_product(rows, larger(extent->width, ROW_COST)) +
           saturated_product(calls - 1, CALL_COST);
}

static uint64_t compute_cost(const struct chain *chain, struct part size)
{
    return saturated_product(part_transforms(size), chain_work(chain, size.templates)) /
           FFT_BYTES_PER_LINK_BYTE;
}

bool cost_passes_state(const struct chain *chain, struct part size)
{
    if (chain->state_kind == STATE_SEARCH)
        return size.templates < chain->templates;
    uint64_t group = chain->state_kind == STATE_ROW ? chain->rows.group : UINT64_MAX;
    return chain->is_stream ? group > 1 : smaller(group, chain->steps) > size.steps;
}

uint64_t cost_of_part(const struct chain *chain, struct part size)
{
    struct extent input = extent_at_most(chain, &chain->input, size);
    struct extent output = extent_at_most(chain, &chain->output, size);
    uint64_t link = larger(copy_cost(&chain->input, &input), copy_cost(&chain->output, &output));
    /* The device may not have the templates yet. */
    link = larger(link, chain_upload_bytes(chain, size));
    if (cost_passes_state(chain, size))
        link = larger(link, chain_state_bytes(chain, size) /
                                (chain->has_device_state ? DEVICE_BYTES_PER_LINK_BYTE : 1));
    return larger(larger(link, compute_cost(chain, size)), 1);
}

static uint64_t step_bytes(const struct chain *chain, const struct chain_side *side)
{
    uint64_t bytes =
        saturated_product(side->bands * side->unit_bytes, side->slide.hop) >> side->packing;
    return side == &chain->output ? bytes / chain->rows.group : bytes;
}

uint64_t cost_step_bytes(const struct chain *chain)
{
    return larger(step_bytes(chain, &chain->input), step_bytes(chain, &chain->output));
}

uint64_t cost_of_step(const struct chain *chain)
{
    const struct chain_side *input = &chain->input, *output = &chain->output;
    struct part step = chain_whole(chain);
    step.planes = step.steps = 1;
    uint64_t link = larger(link_bytes(input, step_bytes(chain, input)),
                           link_bytes(output, step_bytes(chain, output)));
    return larger(larger(link, compute_cost(chain, step)), 1);
}

uint64_t cost_of_plane_copies(const struct chain *chain)
{
    return larger(link_bytes(&chain->input, side_plane_bytes(&chain->input)),
                  link_bytes(&chain->output, side_plane_bytes(&chain->output)));
}
