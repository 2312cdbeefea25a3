/* The stages of a part of a chain, with their pointers left to fill in. */
#ifndef GPU_CHAIN_CHAIN_STAGES_H
#define GPU_CHAIN_CHAIN_STAGES_H

#include "gpu/chain/chain.h"

/* The load reads the presum's result if the chain has one, and else the samples. */
struct stage chain_mean_stage(const struct chain *chain, struct part part);
struct stage chain_presum_stage(const struct chain *chain, struct part part);
struct stage chain_load_stage(const struct chain *chain, struct part part);

/* The load of so many templates from the filter's own array. */
struct stage chain_filter_stage(const struct chain *chain, uint64_t templates);

/* These three serve `templates` at once; 1 if there is no filter. */
struct stage chain_multiply_stage(const struct chain *chain, struct part part, uint64_t templates);
struct stage chain_reduce_stage(const struct chain *chain, struct part part, uint64_t templates);

/* The store or the peak of one layer of each template. Layers lie `layer_bytes` apart. */
struct stage chain_store_stage(const struct chain *chain, struct part part, uint64_t templates,
                               uint64_t *layer_bytes);

/* The elements that a reduction keeps for one row of one template. */
uint64_t chain_reduce_width(const struct chain *chain, uint64_t channels);

/* The partial results that the folds of so many transforms can use. */
uint64_t chain_partials(const struct chain *chain, uint64_t transforms);

/* Cuts a fold into slices, enough to keep a GPU busy if there is room for their partial results. */
void stage_slice(struct stage *stage, uint64_t partials);

#endif
