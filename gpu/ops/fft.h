/* What the FFT ops offer to others. */
#ifndef GPU_OPS_FFT_H
#define GPU_OPS_FFT_H

#include "gpu/ops/draft.h"
#include "gpu/ops/launch.h"

/* A stage takes as long to find a line as to go through this many bytes. */
#define LINE_BYTES 64

/* The type of the FFT's input or output, and its sizes by role. */
uint32_t fft_dtype(const struct fft_key *key, bool is_output);
void fft_sizes(const struct draft *draft, bool is_output, uint64_t sizes[STAGE_AXES]);

/* The work of one FFT, and so of any pass over its array. */
uint64_t fft_work(const struct chain *chain);

/* Zeroes the plan's spare rows after the first `count`, and queues its FFT. */
void fft_launch(const struct launch *launch, bool is_inverse, char *from, char *to, uint64_t count);

/* The spare rows of a merged batch. Its gathering zeroes them, which saves a launch. */
struct padding fft_padding(const struct launch *launch);

/* A lone template can overwrite the spectrum. The two FFTs may then use the client's arrays. */
static inline bool fft_filters_in_place(const struct chain *chain)
{
    return chain->filter.is_plain && chain->templates == 1 && chain->fft.rank > 0;
}

#endif
