/* The two ops of a tuning. The first only brings its frequencies to the device, where the load
 * mixes the signal with them. A filter in blocks has them in its table instead (filter.c), so that
 * all tunings share one FFT. The second op then mixes the filter's result, after its decimation. */
#include "gpu/ops/op_type.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

static bool lower_tuning(struct draft *draft, struct chain_op *op)
{
    if (!draft->spec->tunings)
        return false;
    op->table_role = RESIDENT_TUNING;
    op->entry_bytes = draft->spec->tunings * sizeof(double);
    op->needs_launch = true;
    draft->newest = op->source;
    return true;
}

static void run_nothing(const struct launch *launch, const struct chain_op *op)
{
    (void)launch;
    (void)op;
}

/* A magnitude and a cross-product do not depend on the phase. */
static bool lower_mix(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    const struct chain *chain = draft->chain;
    if (!chain->filter.is_tuned || spec->form || spec->cross)
        return false;
    op->samples.per_tuning = chain->templates / spec->tunings;
    op->samples.is_correlated = transform_has(spec->transform, CONJUGATES_FILTER);
    op->target = draft->newest = op->source;
    op->work = chain->output.fft_bytes;
    return true;
}

static struct stage describe_mix(const struct chain *chain, const struct chain_op *op,
                                 struct part part, uint64_t templates)
{
    const struct filter_form *form = &chain->filter.form;
    struct stage stage = stage_dense_load(chain, &chain->output, chain->inverse_length,
                                          templates * part_transforms(part));
    stage.kind = STAGE_MIX;
    stage.mix = mix_of_part(chain, op, part);
    stage.mix.stride = chain->decimation;
    /* A correlation's phase is that of the sample under the filter's first tap. */
    if (op->samples.is_correlated)
        stage.mix.origin -= form->extent[LAST_AXIS] - form->partition_taps;
    return stage;
}

static void run_mix(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    char *array = launch_array(launch, op->source);
    launch_bind_tuning(launch, &stage.mix);
    launch_stage(launch, &stage, array, array);
}

const struct op_type tuning_op = { .name = "tuning", .lower = lower_tuning, .run = run_nothing };
const struct op_type mix_op = {
    .name = "mix", .lower = lower_mix, .describe = describe_mix, .run = run_mix
};
