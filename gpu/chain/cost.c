#include "gpu/chain/cost.h"

#include "gpu/chain/chain_stages.h"
#include "gpu/chain/extent.h"
#include "gpu/factors.h"
#include "protocol/common/sizes.h"

/* A copy engine takes this long for any row, and the driver this long for a further call. */
#define ROW_COST 256
#define CALL_COST (64 * KIB)
/* A stage takes as long to find a line as to go through this many bytes. */
#define LINE_BYTES 64
/* A length with a prime factor over this goes by Bluestein's method: two FFTs of twice the size. */
#define LARGEST_RADIX 127
#define BLUESTEIN_FACTOR 4

static uint64_t copy_cost(const struct extent *extent)
{
    uint64_t rows = extent_rows(extent);
    if (extent->rank == 0 || rows == 0)
        return extent_bytes(extent);
    uint64_t calls = rows / extent->levels[extent_copied_level(extent)].count;
    return saturated_product(rows, larger(extent->width, ROW_COST)) +
           saturated_product(calls - 1, CALL_COST);
}

static uint64_t fft_work(const struct chain *chain)
{
    const uint64_t *size = chain->input.fft_size;
    uint64_t bytes = larger(chain->input.fft_bytes, chain->output.fft_bytes), factor = 1;
    for (uint32_t i = 0; i < chain->fft.rank; i++)
        if (rough_part(chain->fft.length[i], LARGEST_RADIX) > 1)
            factor = BLUESTEIN_FACTOR;
    return larger(bytes * factor, size[0] * size[1] * LINE_BYTES);
}

/* The mean and the presum read all of a frame, however little of it the FFT takes. */
static uint64_t sample_work(const struct chain *chain)
{
    uint64_t element = dtype_bytes(chain->input.fft_dtype), taken = chain_taken(chain), lines = 1;
    if (!chain->removes_mean && !chain->presums)
        return 0;
    for (uint32_t dim = 1; dim < chain->rank; dim++)
        if (chain->role[dim] != CHAIN_BATCH && chain->role[dim] != STAGE_AXES - 1)
            lines *= chain->input.shape[dim];
    return larger(taken * element, lines * LINE_BYTES);
}

static uint64_t compute_cost(const struct chain *chain, struct part size)
{
    uint64_t passes = larger(size.templates, chain->presums ? 1 : chain->load.taps);
    uint64_t each = larger(saturated_product(fft_work(chain), passes), sample_work(chain));
    return saturated_product(part_transforms(size), each) / FFT_BYTES_PER_LINK_BYTE;
}

bool cost_shares_rows(const struct chain *chain, uint64_t steps)
{
    uint64_t group = chain->reduce.kind ? chain->reduce.group : 1;
    return chain->is_stream ? group > 1 : smaller(group, chain->steps) > steps;
}

uint64_t cost_of_part(const struct chain *chain, struct part size)
{
    const uint64_t *filter = chain->filter.extent;
    struct extent input = extent_at_most(chain, &chain->input, size);
    struct extent output = extent_at_most(chain, &chain->output, size);
    uint64_t link = larger(copy_cost(&input), copy_cost(&output));
    /* The device may not have the templates yet. */
    if (chain->filter.templates)
        link = larger(link, size.templates * filter[0] * filter[1] * filter[2] *
                                dtype_bytes(chain->filter.dtype));
    if (cost_shares_rows(chain, size.steps))
        link = larger(link, saturated_product(size.templates * sizeof(struct partial),
                                              chain_reduce_width(chain, size.channels)));
    return larger(larger(link, compute_cost(chain, size)), 1);
}

uint64_t cost_of_step_copies(const struct chain *chain)
{
    const struct chain_side *input = &chain->input, *output = &chain->output;
    uint64_t up = saturated_product(input->bands * input->unit_bytes, input->slide.hop);
    uint64_t down = output->bands * output->unit_bytes * output->slide.hop;
    return larger(up, chain->reduce.kind ? down / chain->reduce.group : down);
}

uint64_t cost_of_step(const struct chain *chain)
{
    struct part step = chain_whole(chain);
    step.planes = step.steps = 1;
    return larger(larger(cost_of_step_copies(chain), compute_cost(chain, step)), 1);
}
