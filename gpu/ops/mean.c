/* Finds each frame's mean, which the next op subtracts as it reads the samples. */
#include "gpu/ops/samples.h"

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    if (!draft->spec->remove_mean)
        return false;
    op->result_unit = PER_TRANSFORM;
    op->result_bytes = complex_bytes(chain);
    op->fold_elements = chain_taken(chain);
    op->fold_has_lanes = true;
    op->work = samples_work(chain);
    draft->means = op->target;
    draft->newest = op->source;
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    (void)op;
    (void)templates;
    struct stage stage = samples_stage(chain, part, STAGE_MEAN);
    stage.lines = part_transforms(part);
    stage.line_length = chain_taken(chain);
    return stage;
}

const struct op_type mean_op = {
    .name = "mean", .lower = lower, .describe = describe, .run = op_run_stage
};
