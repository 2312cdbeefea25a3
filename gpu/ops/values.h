/* What the ops after the FFT share: the form, which the first that can applies, and the norm. */
#ifndef GPU_OPS_VALUES_H
#define GPU_OPS_VALUES_H

#include "gpu/ops/draft.h"

struct op_values values_of_fft(const struct draft *draft);

/* Leaves the draft with what an op gives that has taken the form. Of a power that is the root. */
void values_leave_taken(struct draft *draft);

/* By how much the values will yet be multiplied, in magnitude. For dB that does not matter. */
double values_late_scale(const struct draft *draft);

/* A power of two for an op to multiply each of so many factors of its result by. That does most of
 * the late scale now, so the op's result is in range if the job's is. */
double values_boost(struct draft *draft, int factors);

/* The bytes of one array of values, and the share of all such arrays that one transform has. */
uint64_t values_bytes(const struct op_values *values);
uint64_t values_work(const struct draft *draft);

/* A stage that reads an op's values. */
struct stage values_stage(const struct chain *chain, const struct chain_op *op,
                          enum stage_kind kind);

#endif
