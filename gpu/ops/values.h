/* What the ops after the FFT share: the norm and the form, which the first of them applies. */
#ifndef GPU_OPS_VALUES_H
#define GPU_OPS_VALUES_H

#include "gpu/ops/draft.h"

struct op_values values_of_fft(const struct draft *draft);

/* Has `op` apply them, and leaves the draft with the plain values of its result. */
void values_take(struct draft *draft, struct chain_op *op);

/* A stage that reads an op's values from an array of the FFT's size. */
struct stage values_stage(const struct chain *chain, const struct chain_op *op,
                          enum stage_kind kind);

#endif
