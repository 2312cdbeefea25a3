/* How a job is cut into chunks. A chunk is all that a device does for one job before it turns to
 * another, so its cost is how long others wait, and how late a cancel takes effect. */
#ifndef GPU_CHAIN_CUT_H
#define GPU_CHAIN_CUT_H

#include "gpu/chain/chain.h"
#include "gpu/chain/plan_key.h"

/* A stream's pieces vary, so its plans' counts are this far apart, and can all be built first. */
#define STREAM_COUNT_RATIO 16

/* A chunk aims at the cost of slot_size bytes. For wider rows, fewer partial results or a reused
 * upload it may cost up to this many times more. Only one transform cannot be cut, so where that
 * costs more, a chunk may cost twice as much as it does. */
#define CUT_MOST_SLOTS 9

/* What holds for every device of the daemon. */
struct cut_rules {
    uint64_t slot_size, budget;
    bool fixes_count;
    uint64_t express_bytes;
    uint64_t fuse_limit; /* 0: no job runs as a program */
};

struct cut {
    struct part size;           /* of a full chunk */
    uint64_t cost;              /* of a full chunk */
    uint64_t channel_period;    /* no chunk crosses a multiple of so many channels */
    uint64_t templates_at_once; /* that go through the inverse FFT together */
    struct plan_key plan;       /* one serves all of a job's chunks */
};

struct cut cut_choose(const struct chain *chain, const struct cut_rules *rules);

/* Whether its chunks have all channels and all templates. */
bool cut_keeps_steps_whole(const struct chain *chain, const struct cut *cut);

/* The chunks in turn; one with no planes is past the last. Channels run slowest, so that only one
 * box has state at a time. Steps run fastest, unless the templates share their state. A chunk of a
 * reduction has whole rows, or steps of only one. */
struct part cut_first(const struct chain *chain, const struct cut *cut);
struct part cut_next(const struct chain *chain, const struct cut *cut, struct part part);

/* The bytes from the start of the input that are no longer needed, and of the output that are
 * final, once all chunks before `part` are done. */
uint64_t cut_input_before(const struct chain *chain, const struct cut *cut, struct part part);
uint64_t cut_output_before(const struct chain *chain, const struct cut *cut, struct part part);

/* How far any chunk reaches past those bytes, at most. */
uint64_t cut_span(const struct chain *chain, const struct cut *cut, const struct chain_side *side);

/* The memory in which chunks pass on their state; 0 if none does. */
uint64_t cut_state_bytes(const struct chain *chain, const struct cut *cut);

/* The byte at which a chunk's own state starts in that. */
uint64_t cut_state_offset(const struct chain *chain, struct part part);

#endif
