/* What the ops that apply a filter share: its description, and the making of its table. */
#ifndef GPU_OPS_FILTER_H
#define GPU_OPS_FILTER_H

#include "gpu/ops/op_type.h"

/* Sets the chain's `filter`, apart from its pairing. */
void filter_lower(const struct draft *draft);

/* Makes `op` the one that reads the table. It and all later ops run in rounds of templates. */
void filter_apply_in(struct draft *draft, struct chain_op *op);

/* A stage on the spectra of a part, without its lines. */
struct stage filter_stage(const struct chain *chain, const struct chain_op *op, struct part part,
                          enum stage_kind kind);

void filter_fill_table(const struct launch *launch, const struct chain_op *op, const char *samples,
                       uint64_t first, uint64_t end);

#endif
