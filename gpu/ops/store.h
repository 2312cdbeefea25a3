/* What the ops that read the final values share: their order, their scale and their place. */
#ifndef GPU_OPS_STORE_H
#define GPU_OPS_STORE_H

#include "gpu/ops/op_type.h"

/* The point of the transform's result that comes first in the job's, on each axis. */
void store_find_first(const struct draft *draft, uint64_t first[STAGE_AXES]);

/* Sets the op's `values` and `store`, and leaves the draft as it is. */
void store_configure(const struct draft *draft, struct chain_op *op);

/* A stage on one layer of each template. The layers lie `layer_bytes` apart in the client's array.
 * Its lines are the transforms, each of all its values. */
struct stage store_stage(const struct chain *chain, const struct chain_op *op, enum stage_kind kind,
                         struct part part, uint64_t templates, uint64_t *layer_bytes);

/* Where a layer of this round lies in the op's source, and in the client's array. */
const char *store_source_of(const struct launch *launch, const struct chain_op *op, uint64_t layer);
char *store_target_of(const struct launch *launch, const struct chain_op *op, uint64_t layer,
                      uint64_t layer_bytes);

#endif
