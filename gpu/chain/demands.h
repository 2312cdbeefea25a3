/* What a chain's ops declare, added up. */
#ifndef GPU_CHAIN_DEMANDS_H
#define GPU_CHAIN_DEMANDS_H

#include "gpu/chain/chain.h"

/* The largest scratch array that one transform needs. */
uint64_t chain_footprint(const struct chain *chain);

/* The same, of the arrays that each template of a round has. */
uint64_t chain_round_footprint(const struct chain *chain);

/* The work of one transform with so many templates. It is that of the costliest op, which the
 * others are taken to keep pace with. */
uint64_t chain_work(const struct chain *chain, uint64_t templates);

/* The state that a part of this size passes on, if it passes any. */
uint64_t chain_state_bytes(const struct chain *chain, struct part size);

/* The device memory of a table; 0 if no op reads it. */
uint64_t chain_table_bytes(const struct chain *chain, enum resident_role role);

/* What a device that lacks the filter must fetch for a part of this size. */
uint64_t chain_upload_bytes(const struct chain *chain, struct part size);

/* The partial results that the folds of so many transforms can use. The folds take turns. */
uint64_t chain_partials(const struct chain *chain, uint64_t transforms);

/* Cuts a fold into slices, enough to keep a GPU busy if there is room for their partial results. */
void stage_slice(struct stage *stage, uint64_t partials);

#endif
