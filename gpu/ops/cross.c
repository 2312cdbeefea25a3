/* Multiplies all pairs of channels. Where a reduction follows, it adds up slices of each row first,
 * since the products of single steps would be many times the size of the spectra. */
#include "gpu/ops/op_type.h"
#include "gpu/ops/values.h"
#include "protocol/common/sizes.h"

/* The tile's side: as large as fits in registers, but no larger than the channels need. */
static uint32_t tile_of(const struct chain_op *op)
{
    uint64_t most = op->values.dtype == DTYPE_CF32   ? CROSS_MOST_TILE
                    : op->values.dtype == DTYPE_CF64 ? CROSS_MOST_TILE / 2
                                                     : 2;
    if (op->cross.inner * axes_product(op->values.size) > UINT32_MAX / CROSS_MOST_TILE)
        return 2;
    return (uint32_t)smaller(power_of_two_above(larger(op->cross.channels, 2)), most);
}

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    const struct chain *chain = draft->chain;
    if (!spec->cross)
        return false;
    struct stage_cross *cross = &op->cross;
    cross->channels = larger(spec->shape[spec->channel_axis], 1);
    cross->inner = draft->inner_channels;
    cross->outer = chain->channels / cross->channels / cross->inner;
    op->values = draft->values;
    op->needs_launch = true;
    draft->are_crossed = true;
    draft->values.amplitude *= draft->values.amplitude;
    op->values.amplitude = values_boost(draft, 2);
    draft->values.dtype = dtype_of(true, chain->fft.is_double);
    draft->values.value = VALUE_COMPLEX;

    op->result_unit = PER_SLICE;
    op->result_bytes = values_bytes(&draft->values);
    op->footprint = values_work(draft);
    uint64_t tile = tile_of(op), points = axes_product(op->values.size);
    uint64_t products =
        saturated_product(round_up(cross->inner * points, STRIP_POINTS),
                          cross_tiles(cross->channels, (uint32_t)tile) * tile * tile);
    products = products / (cross->channels * cross->inner) * (CROSS_MOST_TILE / tile);
    op->work = larger(products / PRODUCTS_PER_WORK, op->footprint);
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    struct stage stage = values_stage(chain, op, STAGE_CROSS);
    struct stage_cross *cross = &stage.cross;
    *cross = op->cross;
    cross->steps = part.steps;
    cross->group = chain->rows.group;
    cross->rows = divide_up(part.steps, cross->group);
    cross->slices = divide_up(smaller(part.steps, cross->group), SLICE_STEPS);
    stage.tile = tile_of(op);
    stage.line_length = cross->inner * axes_product(stage.size);
    stage.lines = templates * part.planes * cross->rows * cross->slices * cross->outer *
                  strips_of(stage.line_length) * cross_tiles(cross->channels, stage.tile);
    return stage;
}

const struct op_type cross_op = {
    .name = "cross", .lower = lower, .describe = describe, .run = op_run_stage
};
