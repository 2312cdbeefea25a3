#include "gpu/chain/demands.h"

#include "protocol/common/sizes.h"

/* A warp takes a slice of a fold that has lanes, and a thread one of any other. */
#define LEAST_THREAD_SLICE 32
#define LEAST_WARP_SLICE 2048
#define MOST_THREAD_SLICES MIB
#define MOST_WARP_SLICES (32 * KIB)

static uint64_t repeats(const struct chain_op *op, uint64_t templates)
{
    return op->is_per_template ? templates : 1;
}

uint64_t chain_footprint(const struct chain *chain)
{
    uint64_t bytes = 0;
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        bytes = larger(bytes, op->footprint);
    return bytes;
}

uint64_t chain_round_footprint(const struct chain *chain)
{
    uint64_t bytes = 0;
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        bytes = larger(bytes, op->is_per_template ? op->footprint : 0);
    return bytes;
}

uint64_t chain_work(const struct chain *chain, uint64_t templates)
{
    uint64_t work = 0;
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        work = larger(work, saturated_product(op->work, repeats(op, templates)));
    return work;
}

static uint64_t state_item_bytes(const struct chain *chain)
{
    uint64_t bytes = 0;
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        bytes += op->state_bytes;
    return bytes;
}

uint64_t chain_state_bytes(const struct chain *chain, struct part size)
{
    uint64_t items = size.planes * size.channels;
    if (chain->state_kind == STATE_ROW)
        items = saturated_product(size.planes * chain_result(chain, size).channels, size.templates);
    else if (chain->state_kind == STATE_SEARCH)
        items = part_transforms(size);
    return saturated_product(items, state_item_bytes(chain));
}

uint64_t chain_table_bytes(const struct chain *chain, enum resident_role role)
{
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        if (op->entry_bytes && op->table_role == role)
            return saturated_product(op->entry_bytes,
                                     role == RESIDENT_FILTER ? chain->filter.entries : 1);
    return 0;
}

uint64_t chain_upload_bytes(const struct chain *chain, struct part size)
{
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        if (op->entry_upload_bytes)
            return saturated_product(op->entry_upload_bytes, chain_entries(chain, size).count);
    return 0;
}

static uint64_t useful_slices(uint64_t elements, bool has_warps)
{
    return has_warps ? smaller(elements / LEAST_WARP_SLICE, MOST_WARP_SLICES)
                     : smaller(elements / LEAST_THREAD_SLICE, MOST_THREAD_SLICES);
}

uint64_t chain_partials(const struct chain *chain, uint64_t transforms)
{
    uint64_t partials = 0;
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        partials = larger(partials, useful_slices(saturated_product(transforms, op->fold_elements),
                                                  op->fold_has_lanes));
    return partials;
}

void stage_slice(struct stage *stage, uint64_t partials)
{
    bool has_warps = stage_has_lanes(stage);
    uint64_t most = (has_warps ? smaller(partials, MOST_WARP_SLICES) : partials) / stage->lines;
    uint64_t slices = larger(smaller(most, useful_slices(stage->line_length, has_warps)), 1);
    stage->slice_length = larger(divide_up(stage->line_length, slices), 1);
    stage->slices = larger(divide_up(stage->line_length, stage->slice_length), 1);
}
