/* The chains that have no FFT, and only one op: a copy, and an expression. Their planes are the
 * elements of the result, and their steps those that are reduced to each. */
#ifndef GPU_OPS_PASSES_H
#define GPU_OPS_PASSES_H

#include "gpu/chain/chain.h"

/* Without a source it writes zeros. */
void chain_of_copy(struct chain *chain, uint32_t dtype, uint64_t elements, bool has_source);

/* The evaluation must outlast the chain. It addresses its arrays itself, so the sides are empty. */
void chain_of_evaluation(struct chain *chain, const struct evaluation *evaluation);

#endif
