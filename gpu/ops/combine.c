/* Applies a filter that is paired, tuned, partitioned or decimated (gpu/stages/combine.h). */
#include "gpu/ops/fft.h"
#include "gpu/ops/filter.h"
#include "gpu/ops/history.h"
#include "protocol/common/sizes.h"

/* Without a tile, each product reads two values from memory. */
#define WORK_PER_UNTILED_PRODUCT 2

static bool can_tile(const struct chain *chain, const struct chain_op *op)
{
    return chain->shares_forward_fft && chain->templates > 1 && !chain->filter.pairing &&
           chain->filter.form.partitions == 1 && op->multiply.boost == 0;
}

static uint64_t spectrum_bytes(const struct chain *chain)
{
    return fft_array_bytes(&chain->fft, true);
}

static bool lower(struct draft *draft, struct chain_op *op)
{
    struct chain *chain = draft->chain;
    if (!chain->filter.entries || chain->filter.is_plain)
        return false;
    filter_apply_in(draft, op);
    history_declare(draft, op, chain->filter.form.partitions - 1, spectrum_bytes(chain));
    op->needs_launch = true;
    op->result_unit = PER_FFT_ROW;
    op->result_bytes = op->footprint = spectrum_bytes(chain) / chain->decimation;
    uint64_t bins = op->result_bytes / complex_bytes(chain);
    uint64_t products = saturated_product(round_up(bins, STRIP_POINTS),
                                          chain->filter.form.partitions * chain->decimation);
    op->work = can_tile(chain, op) ? products / PRODUCTS_PER_WORK
                                   : saturated_product(products, WORK_PER_UNTILED_PRODUCT);
    op->work <<= chain->fft.is_double;
    chain->input.needs_stage = true; /* the table is made in the load's array */
    return true;
}

static void describe_entries(struct stage_combine *combine, const struct chain *chain,
                             struct part part)
{
    const struct chain_filter *filter = &chain->filter;
    combine->pairing.filters = filter->pairing ? filter->form.count : 1;
    combine->templates_in_table = filter->entries / combine->pairing.filters;
    if (!filter->pairing)
        return;
    struct span indices = chain_pairing_span(chain, part, &combine->pairing.transforms);
    combine->pairing.first = indices.first;
    combine->pairing.count = indices.count;
    combine->pairing.inner = filter->pairing_inner;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    struct stage stage = filter_stage(chain, op, part, STAGE_COMBINE);
    stage.combine = (struct stage_combine){ .templates = templates,
                                            .aliases = (uint32_t)chain->decimation,
                                            .shares_spectra = chain->shares_forward_fft };
    describe_entries(&stage.combine, chain, part);
    stage.history = history_of(chain, op, part, spectrum_bytes(chain));
    stage.tile = can_tile(chain, op) ? COMBINE_TILE : 1;
    stage.line_length = op->result_bytes / complex_bytes(chain);
    stage.lines = divide_up(templates, stage.tile) * divide_up(part_transforms(part), stage.tile) *
                  strips_of(stage.line_length);
    return stage;
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    stage.multiply.templates = launch->tables[RESIDENT_FILTER];
    stage.combine.first_template = launch_template(launch);
    if (stage.multiply.templates)
        history_run_stage(launch, op, &stage);
}

const struct op_type combine_op = { .name = "combine",
                                    .lower = lower,
                                    .describe = describe,
                                    .run = run,
                                    .fill_table = filter_fill_table };
