#include "gpu/ops/history.h"

#include "protocol/common/sizes.h"

void history_declare(const struct draft *draft, struct chain_op *op, uint64_t slots, uint64_t bytes)
{
    if (slots == 0)
        return;
    op->state_bytes = saturated_product(slots, bytes);
    draft->chain->state_kind = STATE_HISTORY;
    draft->chain->has_device_state = true;
}

struct stage_history history_of(const struct chain *chain, const struct chain_op *op,
                                struct part part, uint64_t bytes)
{
    uint64_t slots = op->state_bytes / bytes, past = slots ? chain->past_steps + part.step : 0;
    return (struct stage_history){ .slots = slots,
                                   .steps = part.steps,
                                   .channels = part.channels,
                                   .width = 2 * bytes / complex_bytes(chain),
                                   .past = past,
                                   .newest_slot = past ? (past - 1) % slots : 0 };
}

void history_run_stage(const struct launch *launch, const struct chain_op *op, struct stage *stage)
{
    struct stage_history *history = &stage->history;
    const char *source = launch_array(launch, op->source);
    history->ring = history->slots ? launch->state : NULL;
    launch_stage(launch, stage, source, launch_array(launch, op->target));
    if (!history->ring || !launch_is_last_round(launch))
        return;
    stage->kind = STAGE_HISTORY;
    stage->tile = 0;
    stage->lines = launch->part.planes * smaller(history->steps, history->slots) *
                   history->channels * strips_of(history->width);
    stage->line_length = STRIP_POINTS;
    launch_stage(launch, stage, source, NULL);
}
