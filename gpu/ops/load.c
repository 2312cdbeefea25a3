/* Fills the FFT's array. Where that would be a plain copy, a route may leave it out. */
#include "gpu/ops/fft.h"
#include "gpu/ops/samples.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    bool reads_samples = op->source == ARRAY_INPUT, is_first = op == chain->ops;
    if (reads_samples)
        samples_weigh_in(draft, op);
    op->samples.unfolds = transform_has(spec->transform, TAKES_HALF);
    op->samples.corrects_phase = spec->correct_phase;
    op->samples.mixes = op->needs_launch = samples_are_mixed(draft);
    if (spec->tunings && !draft->has_blocks) {
        op->samples.per_tuning = chain->templates / spec->tunings;
        draft->is_per_template = true;
    }
    op->result_unit = PER_FFT_ROW;
    op->result_bytes = op->footprint = chain->input.fft_bytes;
    op->work = saturated_product(fft_work(chain), reads_samples ? chain->load.taps : 1);
    chain->input.needs_stage |= !is_first || op->samples.unfolds || chain->input.slides ||
                                spec->window || spec->ifftshift || chain->load.offset != 0 ||
                                chain->load.gain != 1;
    return true;
}

/* What is left to do after a presum: padding, cropping and shifting its dense frames. */
static struct stage describe_dense(const struct chain *chain, struct part part)
{
    struct stage stage = stage_dense_load(
        chain, &chain->input, chain_taken(chain) / chain->load.taps, part_transforms(part));
    stage.load.turn[LAST_AXIS] = chain->load.turn[LAST_AXIS];
    stage.load.skip[LAST_AXIS] = chain->load.skip[LAST_AXIS];
    return stage;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    if (op->source != ARRAY_INPUT)
        return describe_dense(chain, part);
    struct stage stage =
        samples_stage(chain, part, op->samples.unfolds ? STAGE_UNFOLD : STAGE_LOAD);
    if (!op->samples.mixes)
        return stage;
    /* Each template reads the same samples. */
    stage.kind = STAGE_MIX;
    stage.mix = mix_of_part(chain, op, part);
    stage.view.batch_extent[0] = larger(stage.view.batch_extent[0], 1);
    view_add_batch(&stage.view, templates, 0);
    stage.lines *= templates;
    return stage;
}

const struct op_type load_op = {
    .name = "load", .lower = lower, .describe = describe, .run = samples_run
};
