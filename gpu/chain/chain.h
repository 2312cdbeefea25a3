/* A spec compiled into the work that a device does. No device is involved.
 *
 *     [mean] -> [presum] -> load -> FFT -> [multiply -> inverse FFT] -> [reduce] -> store or peak
 */
#ifndef GPU_CHAIN_CHAIN_H
#define GPU_CHAIN_CHAIN_H

#include "gpu/backend.h"
#include "gpu/chain/window.h"
#include "protocol/cursor.h"

#define CHAIN_MAX_DIMS (STAGE_AXES + STAGE_BATCH_DIMS - 1)
#define CHAIN_BATCH (-1)

/* One of the client's two arrays, and the FFT's array on the same side. A plane of the client's is
 * [bands][length][unit], along which the steps slide; a reduction's rows count as its steps. */
struct chain_side {
    uint32_t dtype, fft_dtype;
    uint64_t shape[CHAIN_MAX_DIMS];
    uint64_t element_bytes;
    uint64_t bands, length, unit_bytes;
    struct slide slide;
    bool slides; /* the steps are frames or blocks along the transformed axis */
    uint64_t fft_size[STAGE_AXES];
    uint64_t fft_bytes; /* of one transform */
    bool needs_stage;   /* the FFT cannot use the client's array as it is */
    bool is_reordered;  /* the stage does not go through the client's array in order */
};

struct chain_filter {
    uint64_t templates; /* 0: there is none */
    uint64_t extent[STAGE_AXES], stride[STAGE_AXES];
    uint32_t dtype;
    bool conjugates, whitens;
};

struct chain_reduce {
    uint32_t kind;
    bool ends_row; /* the last step does, even an incomplete one */
    uint64_t group, open_steps;
};

/* Neighbouring batch dimensions are merged. Dimension 0 counts planes: the contiguous, independent
 * parts of the job. A plane's steps are its frames, its blocks, the rows that it reduces, or else
 * its longest batch dimension, if it has one. The other batch dimensions are its channels, so a
 * step has a transform for each channel. Equal chains compare equal with memcmp. */
struct chain {
    uint32_t rank, step_dim;
    int8_t role[CHAIN_MAX_DIMS]; /* an axis of the FFT's array, or CHAIN_BATCH */
    uint64_t planes, steps, channels;
    struct chain_side input, output;
    struct fft_key fft; /* without its count; rank 0 when every length is 1 */
    uint64_t real_length;

    bool unfolds, removes_mean, presums, has_own_window, finds_peak, is_stream;
    uint64_t carried; /* the input's first units, which earlier pieces of the stream left */
    struct window_key window;
    struct stage_load load;
    struct chain_filter filter;
    struct chain_reduce reduce;
    uint64_t kept[STAGE_AXES]; /* of a transform's result */
    uint32_t value;
    double amplitude;
    struct stage_store store;
};

/* Some whole planes, or a box within one: some steps of some channels, for some templates. Channels
 * count in C order over their dimensions. A part has at most one of those dimensions in part: all
 * of the ones inside it, and one index of the ones outside. With no filter there is one template.
 */
struct part {
    uint64_t plane, planes;
    uint64_t step, steps;
    uint64_t channel, channels;
    uint64_t first_template, templates;
};

/* With `is_all_complex` it uses no real FFT, whatever the lengths. */
void chain_compile(struct chain *chain, const struct spec *spec, const struct layout *layout,
                   bool is_all_complex);

/* Turns a stream's chain into that of one of its pieces. */
void chain_set_piece(struct chain *chain, uint64_t count, const struct advance *advance);

/* Turns a stream's chain into that of a piece which is longer than any chunk. */
void chain_set_endless(struct chain *chain);

struct part chain_whole(const struct chain *chain);
uint64_t part_transforms(struct part part);

/* The samples that one transform reads: a frame with all its taps, or the transformed axes. */
uint64_t chain_taken(const struct chain *chain);

/* The results of a transform for one template: two for a mean with a maximum, else one. */
uint64_t chain_layers(const struct chain *chain);

static inline bool chain_is_channel(const struct chain *chain, uint32_t dim)
{
    return dim > 0 && dim != chain->step_dim && chain->role[dim] == CHAIN_BATCH;
}

/* The indices that a part has along a channel dimension, which has `inner` channels to an index. */
struct span {
    uint64_t first, count;
};
struct span part_channel_span(struct part part, uint64_t inner, uint64_t size);

/* The rows of the result that a part completes; the part itself if nothing is reduced. */
struct part chain_rows(const struct chain *chain, struct part part);

/* The units along a side's length that these steps or rows cover. */
struct reach {
    uint64_t first, count;
    int64_t origin; /* where the first step starts, counted from `first` */
};
struct reach chain_reach(const struct chain_side *side, struct part part);

#endif
