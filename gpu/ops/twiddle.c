/* The two ops around the FFT that make it a DCT or DST. They go from and to dense real arrays, so
 * the load, the reduction and the store are those of any transform. */
#include "gpu/ops/fft.h"
#include "gpu/ops/op_type.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

static bool orthogonalizes(const struct spec *spec)
{
    if (spec->orthogonalize == ORTHOGONALIZE_AUTO)
        return spec->norm == NORM_ORTHO;
    return spec->orthogonalize == ORTHOGONALIZE_YES;
}

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    const struct chain *chain = draft->chain;
    struct stage_twiddle *twiddle = &op->twiddle;
    if (!spec_is_real_to_real(spec))
        return false;
    bool is_after = op->type == &posttwiddle_op;
    twiddle->type = forward_type(spec);
    twiddle->first_axis = (uint8_t)(STAGE_AXES - spec->axis_count);
    twiddle->is_after_fft = is_after;
    twiddle->is_sine = transform_has(spec->transform, IS_SINE);
    twiddle->orthogonalizes = orthogonalizes(spec);
    fft_sizes(draft, is_after, twiddle->fft_size);
    op->result_unit = PER_FFT_ROW;
    op->footprint = fft_array_bytes(&chain->fft, is_after);
    op->result_bytes = is_after ? chain->output.fft_bytes : op->footprint;
    op->work = larger(op->footprint, twiddle->fft_size[0] * twiddle->fft_size[1] * LINE_BYTES);
    /* The second applies the norm, so that a plain job needs no store. */
    op->values.amplitude = is_after ? draft->values.amplitude : 1;
    if (is_after)
        draft->values.amplitude = 1;
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    (void)templates;
    struct stage stage = stage_on(chain, &chain->input, STAGE_TWIDDLE);
    stage.twiddle = op->twiddle;
    stage.amplitude = op->values.amplitude;
    if (op->twiddle.is_after_fft)
        stage.source_dtype = fft_dtype(&chain->fft, true);
    else
        stage.target_dtype = fft_dtype(&chain->fft, false);
    stage_set_lines(&stage, part_transforms(part),
                    op->twiddle.is_after_fft ? stage.size : op->twiddle.fft_size);
    return stage;
}

const struct op_type pretwiddle_op = {
    .name = "pretwiddle", .lower = lower, .describe = describe, .run = op_run_stage
};
const struct op_type posttwiddle_op = {
    .name = "posttwiddle", .lower = lower, .describe = describe, .run = op_run_stage
};
