/* The code of an op, and the table of all ops. */
#ifndef GPU_OPS_OP_TYPE_H
#define GPU_OPS_OP_TYPE_H

#include "gpu/ops/draft.h"
#include "gpu/ops/launch.h"

struct op_type {
    const char *name;

    /* Returns false, having changed nothing, if the spec has no use for the op. Else it fills in
     * the op's declarations. `op` comes reading the newest values and writing an array of its own,
     * which then holds the newest values unless the op says otherwise in the draft. */
    bool (*lower)(struct draft *draft, struct chain_op *op);

    /* Its pass over a part, for `templates` at once, with the pointers left to fill in. NULL for an
     * op that is not a stage. */
    struct stage (*describe)(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates);

    /* Queues its work on a chunk. */
    void (*run)(const struct launch *launch, const struct chain_op *op);

    /* Queues the making of its table's entries from `first` up to `end`, out of the resident's
     * `samples`. NULL if the table is a plain copy of those. */
    void (*fill_table)(const struct launch *launch, const struct chain_op *op, const char *samples,
                       uint64_t first, uint64_t end);
};

/* In the order in which they run. */
/* clang-format off */
#define FOR_EACH_OP_TYPE(X)                                                                        \
    X(tuning)                                                                                      \
    X(mean)                                                                                        \
    X(presum)                                                                                      \
    X(load)                                                                                        \
    X(pretwiddle)                                                                                  \
    X(fft)                                                                                         \
    X(posttwiddle)                                                                                 \
    X(multiply)                                                                                    \
    X(combine)                                                                                     \
    X(inverse_fft)                                                                                 \
    X(mix)                                                                                         \
    X(overlap_add)                                                                                 \
    X(cross)                                                                                       \
    X(reduce)                                                                                      \
    X(crop)                                                                                        \
    X(average)                                                                                     \
    X(peaks_scan)                                                                                  \
    X(peaks_select)                                                                                \
    X(peak)                                                                                        \
    X(store)
/* clang-format on */

#define DECLARE_OP_TYPE(name) extern const struct op_type name##_op;
FOR_EACH_OP_TYPE(DECLARE_OP_TYPE)

/* The chain's op of this type, or NULL. */
static inline const struct chain_op *chain_find_op(const struct chain *chain,
                                                   const struct op_type *type)
{
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        if (op->type == type)
            return op;
    return NULL;
}

/* The stage of an op for the launch's part and round. */
static inline struct stage op_stage(const struct launch *launch, const struct chain_op *op)
{
    return op->type->describe(launch->chain, op, launch->part, launch->templates);
}

/* The `run` of an op whose stage needs only its source and its target. */
static inline void op_run_stage(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    launch_stage(launch, &stage, launch_array(launch, op->source),
                 launch_array(launch, op->target));
}

#endif
