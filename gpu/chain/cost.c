#include "gpu/chain/cost.h"

#include "gpu/chain/demands.h"
#include "gpu/chain/extent.h"
#include "protocol/common/sizes.h"

/* A copy engine takes this long for any row, and the driver this long for a further call. */
#define ROW_COST 256
#define CALL_COST (64 * KIB)

static uint64_t copy_cost(const struct extent *extent)
{
    uint64_t rows = extent_rows(extent);
    if (extent->rank == 0 || rows == 0)
        return extent_bytes(extent);
    uint64_t calls = rows / extent->levels[extent_copied_level(extent)].count;
    return saturated_product(rows, larger(extent->width, ROW_COST)) +
           saturated_product(calls - 1, CALL_COST);
}

static uint64_t compute_cost(const struct chain *chain, struct part size)
{
    return saturated_product(part_transforms(size), chain_work(chain, size.templates)) /
           FFT_BYTES_PER_LINK_BYTE;
}

bool cost_shares_rows(const struct chain *chain, uint64_t steps)
{
    uint64_t group = chain->rows.group;
    return chain->is_stream ? group > 1 : smaller(group, chain->steps) > steps;
}

uint64_t cost_of_part(const struct chain *chain, struct part size)
{
    struct extent input = extent_at_most(chain, &chain->input, size);
    struct extent output = extent_at_most(chain, &chain->output, size);
    uint64_t link = larger(copy_cost(&input), copy_cost(&output));
    /* The device may not have the templates yet. */
    link = larger(link, chain_upload_bytes(chain, size.templates));
    if (cost_shares_rows(chain, size.steps))
        link = larger(link,
                      saturated_product(size.templates * size.channels, chain_state_bytes(chain)));
    return larger(larger(link, compute_cost(chain, size)), 1);
}

uint64_t cost_of_step_copies(const struct chain *chain)
{
    const struct chain_side *input = &chain->input, *output = &chain->output;
    uint64_t up = saturated_product(input->bands * input->unit_bytes, input->slide.hop);
    uint64_t down = output->bands * output->unit_bytes * output->slide.hop;
    return larger(up, down / chain->rows.group);
}

uint64_t cost_of_step(const struct chain *chain)
{
    struct part step = chain_whole(chain);
    step.planes = step.steps = 1;
    return larger(larger(cost_of_step_copies(chain), compute_cost(chain, step)), 1);
}
