/* For an op that reads the arrays of earlier steps, which then stay on the device. */
#ifndef GPU_OPS_HISTORY_H
#define GPU_OPS_HISTORY_H

#include "gpu/ops/op_type.h"

/* Declares that each step needs so many earlier ones of the op's source, each of `bytes`. */
void history_declare(const struct draft *draft, struct chain_op *op, uint64_t slots,
                     uint64_t bytes);

/* Without its ring. */
struct stage_history history_of(const struct chain *chain, const struct chain_op *op,
                                struct part part, uint64_t bytes);

/* Runs a stage that has a history, and after the part's last use of that, brings it up to date. */
void history_run_stage(const struct launch *launch, const struct chain_op *op, struct stage *stage);

#endif
