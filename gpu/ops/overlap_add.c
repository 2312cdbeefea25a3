/* Windows the inverse transforms of frames, and adds them up a hop apart: the inverse STFT. */
#include "gpu/ops/history.h"
#include "gpu/ops/samples.h"
#include "gpu/ops/values.h"
#include "protocol/common/sizes.h"

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    uint64_t hop = op->hop = draft->spec->overlap_add;
    if (!hop)
        return false;
    uint64_t frames = divide_up(chain->real_length, hop);
    samples_declare_window(draft, op);
    history_declare(draft, op, frames - 1, chain->output.fft_bytes);
    op->needs_launch = true;
    op->values = draft->values;
    draft->values.size[LAST_AXIS] = hop;
    op->result_unit = PER_TRANSFORM;
    op->result_bytes = values_bytes(&draft->values);
    op->work = frames * round_up(hop, STRIP_POINTS) * dtype_bytes(op->values.dtype);
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    (void)templates;
    struct stage stage = values_stage(chain, op, STAGE_OVERLAP_ADD);
    stage.history = history_of(chain, op, part, chain->output.fft_bytes);
    stage.line_length = op->hop;
    stage.lines = part_transforms(part) * strips_of(op->hop);
    return stage;
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    stage.window = launch->tables[RESIDENT_WINDOW];
    /* A named window starts with one weight for each unused axis. */
    if (launch->named_window)
        stage.window =
            (const char *)launch->named_window + LAST_AXIS * complex_bytes(launch->chain) / 2;
    history_run_stage(launch, op, &stage);
}

const struct op_type overlap_add_op = {
    .name = "overlap_add", .lower = lower, .describe = describe, .run = run
};
