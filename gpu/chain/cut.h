/* How a job is cut into chunks. */
#ifndef GPU_CHAIN_CUT_H
#define GPU_CHAIN_CUT_H

#include "gpu/chain/chain.h"
#include "gpu/chain/plan_key.h"

/* A stream's pieces vary, so its plans' counts are this far apart, and can all be built first. */
#define STREAM_COUNT_RATIO 16

/* What holds for every device of the daemon. */
struct cut_rules {
    uint64_t slot_size, budget;
    bool fixes_count;
    uint64_t express_bytes;
};

struct cut {
    uint64_t planes, steps; /* of a full chunk */
    uint64_t templates;     /* that go through the inverse FFT together */
    struct plan_key plan;   /* one serves all of a job's chunks */
};

struct cut cut_choose(const struct chain *chain, const struct cut_rules *rules);

/* The chunk after `part`; the first for a zeroed one. It has no planes once the job is done. A
 * chunk of a reduction has whole rows, or steps of only one. */
struct part cut_next(const struct chain *chain, const struct cut *cut, struct part part);

/* The host memory in which chunks pass on the partial results of a row; 0 if none shares a row. */
uint64_t cut_open_row_bytes(const struct chain *chain, const struct cut *cut);

/* What a step weighs when devices are shared, as bytes that take as long to move. */
uint64_t cut_step_cost(const struct chain *chain);

#endif
