/* The part of a chain that no one op decides: its dimensions, its FFT and its two sides. */
#ifndef GPU_OPS_SHAPE_H
#define GPU_OPS_SHAPE_H

#include "gpu/ops/draft.h"

/* Before the ops are lowered: the dimensions, the FFT and the FFT's arrays. */
void shape_begin(struct draft *draft, const struct layout *layout, bool is_all_complex);

/* After them, when the result's templates, layers and rows are known: the client's arrays. */
void shape_end(const struct draft *draft);

#endif
