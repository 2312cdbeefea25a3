/* Windows and sums the taps of a long filter bank side by side, into dense frames. */
#include "gpu/ops/samples.h"

/* A load goes through up to this many taps itself, one after another. */
#define MOST_LOADED_TAPS 64

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    if (chain->load.taps <= MOST_LOADED_TAPS || samples_are_mixed(draft))
        return false;
    samples_weigh_in(draft, op);
    op->result_unit = PER_TRANSFORM;
    op->result_bytes = chain_taken(chain) / chain->load.taps * complex_bytes(chain);
    op->fold_elements = chain_taken(chain);
    /* Its results and its partial results take under a byte for each sample. */
    op->footprint = chain_taken(chain);
    op->work = samples_work(chain);
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    (void)op;
    (void)templates;
    struct stage stage = samples_stage(chain, part, STAGE_PRESUM);
    stage.size[LAST_AXIS] = stage.view.extent[LAST_AXIS];
    stage.load.turn[LAST_AXIS] = stage.load.skip[LAST_AXIS] = 0;
    stage.lines = part_transforms(part) * stage.size[LAST_AXIS];
    stage.line_length = chain->load.taps;
    return stage;
}

const struct op_type presum_op = {
    .name = "presum", .lower = lower, .describe = describe, .run = samples_run
};
