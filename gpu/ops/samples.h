/* What the ops that read the client's samples share: conversion, framing, shifting, the window. */
#ifndef GPU_OPS_SAMPLES_H
#define GPU_OPS_SAMPLES_H

#include "gpu/ops/op_type.h"

/* Sets the chain's `load` and `window`. */
void samples_lower(const struct draft *draft);

/* Makes `op` the one that subtracts the means and applies the window. */
void samples_weigh_in(struct draft *draft, struct chain_op *op);

/* Has `op` read the table of an own window. */
void samples_declare_window(const struct draft *draft, struct chain_op *op);

/* Whether the load turns their phase. */
static inline bool samples_are_mixed(const struct draft *draft)
{
    return draft->spec->correct_phase || (draft->spec->tunings && !draft->has_blocks);
}

/* The work of reading all of a frame, however little of it the FFT takes. */
uint64_t samples_work(const struct chain *chain);

struct stage samples_stage(const struct chain *chain, struct part part, enum stage_kind kind);

/* Runs an op's stage, with the means and the window if it is the one to apply them. */
void samples_run(const struct launch *launch, const struct chain_op *op);

#endif
