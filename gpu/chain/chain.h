/* A spec lowered into the work that a device does: a list of ops, and the geometry that they share.
 *
 * Whatever its shape, a job is seen as planes of steps of channels, with one transform for each.
 * Planes are independent and contiguous. Steps are what a long job is cut along. Channels are the
 * rest. Take two recordings of 1,000 instants, each with three interleaved sensors:
 *
 *     rfft f32 2x1000x3 axes=1 frame=100 hop=50 form=power reduce=mean group=4
 *
 *     dim           0       1              2       3
 *     is            planes  steps          axis    channels
 *     input.shape   2       19 frames      100     3
 *     output.shape  2       19, in 5 rows  51      3
 *
 * Frames overlap, so memory is described apart from the shape. A plane of the input is `length`
 * 1,000 units of 12 bytes (an instant of all channels), and step s covers the 100 units from 50 s.
 * A plane of the output is 5 units of 612 bytes, one for each row. Both have one band. A dimension
 * outside the steps, such as a bank's templates, would repeat the whole length as further bands.
 *
 * A chunk is a `struct part`. Steps 8 to 15 of plane 1 reach the 450 units from 400, so its extent
 * in the input is 5,400 bytes from byte 12,000 + 4,800. Its 24 transforms complete rows 2 and 3,
 * which are 1,224 bytes from byte 3,060 + 1,224 of the output. A part of only steps 8 and 9 would
 * complete no row, and leave its sums in host memory as the open row. A part of only one channel
 * would be 450 rows of 4 bytes, 12 apart, which the copy packs together on the device. */
#ifndef GPU_CHAIN_CHAIN_H
#define GPU_CHAIN_CHAIN_H

#include "gpu/backend.h"
#include "gpu/chain/op.h"
#include "gpu/chain/window.h"
#include "protocol/cursor.h"

#define CHAIN_MAX_DIMS (STAGE_AXES + STAGE_BATCH_DIMS - 1)
#define CHAIN_BATCH (-1)

/* One of the client's two arrays, and the FFT's array on the same side; for a DCT or DST, the real
 * array outside its twiddles. A plane of the client's is
 * [bands][length][unit], along which the steps slide; a reduction's rows count as its steps. */
struct chain_side {
    uint32_t dtype, fft_dtype;
    uint64_t shape[CHAIN_MAX_DIMS];
    uint64_t element_bytes;
    uint64_t bands, length, unit_bytes;
    /* Where 2^packing samples share a byte, the sizes above count a byte for each. Parts then start
     * and end at multiples of `granule` units. */
    uint32_t packing, granule;
    struct packets packets; /* whose headers no size or extent counts */
    struct slide slide;
    bool slides; /* the steps are frames or blocks along the transformed axis */
    uint64_t fft_size[STAGE_AXES];
    uint64_t fft_bytes; /* of one transform */
    bool needs_stage;   /* the FFT cannot use the client's array as it is */
    bool is_reordered;  /* the stage does not go through the client's array in order */
    bool is_on_device;  /* it is a device array, so nothing of it crosses the link */
};

static inline uint64_t side_plane_bytes(const struct chain_side *side)
{
    return side->bands * side->length * side->unit_bytes >> side->packing;
}

/* All that a filter's table depends on, beside the FFT. It has no padding. */
struct filter_form {
    uint64_t extent[STAGE_AXES];
    uint64_t dim[STAGE_AXES]; /* of each axis in the resident */
    uint64_t count;           /* of filters in the resident */
    uint64_t partitions, partition_taps;
    int64_t first_tap; /* of the first partition */
    uint32_t dtype, domain;
};

/* The index that selects a transform's paired filter, as index / pairing_inner % form.count. */
enum pairing { PAIRING_NONE, PAIRING_PLANE, PAIRING_STEP, PAIRING_CHANNEL };

struct chain_filter {
    struct filter_form form;
    uint64_t entries; /* of its table; 0: there is no filter */
    uint32_t pairing;
    uint64_t pairing_inner;
    bool is_tuned; /* the table has each filter once for each tuning */
    bool is_plain; /* each spectrum only meets each template's, bin for bin */
};

/* What chunks pass on to later ones. */
enum state_kind {
    STATE_ROW,     /* the partial results of an open row, for each result channel and template */
    STATE_HISTORY, /* the latest steps' arrays, for each channel */
    STATE_SEARCH,  /* the peaks of earlier templates, for each transform of a chunk */
};

/* How steps become the rows of the result. Unless an op groups them, each is a row. */
struct chain_rows {
    bool are_grouped;
    bool ends_row;       /* the last step does, even an incomplete one */
    uint64_t group;      /* steps to a row */
    uint64_t open_steps; /* that earlier pieces of the stream gave the first row */
    uint64_t layers;     /* results for each template: two for a mean with a maximum */
};

/* Neighbouring batch dimensions are merged. Dimension 0 counts planes: the contiguous, independent
 * parts of the job. A plane's steps are its frames, its blocks, the rows that it reduces, or else
 * its longest batch dimension, if it has one. The other batch dimensions are its channels, so a
 * step has a transform for each channel. Equal chains compare equal with memcmp. */
struct chain {
    uint32_t rank, step_dim;
    int8_t role[CHAIN_MAX_DIMS]; /* an axis of the FFT's array, or CHAIN_BATCH */
    uint64_t planes, steps, channels;
    uint64_t templates;       /* results for each transform: the tunings times a bank's filters */
    uint64_t result_channels; /* more than the channels, where those are crossed */
    bool keeps_channels;      /* no part has only some of them */
    struct chain_side input, output;
    struct fft_key fft; /* without its count; rank 0 when every length is 1 */
    uint64_t real_length;
    uint64_t inverse_length; /* of a filter's inverse FFT along the last axis, or 0 */
    uint64_t decimation;
    bool shares_forward_fft; /* among the templates */

    uint64_t kept[STAGE_AXES]; /* of a transform's result */
    struct chain_filter filter;
    struct chain_rows rows;
    struct stage_load load; /* how the input's samples are read */
    struct window_key window;

    uint8_t state_kind;
    bool has_device_state; /* else the state is in host memory */

    bool is_stream;
    bool counts_steps;   /* a piece's count is of steps, and not of units */
    uint64_t origin;     /* the stream's index of the input's first unit */
    uint64_t past_steps; /* that earlier pieces left in the history */
    uint64_t carried;    /* the input's first units, which earlier pieces of the stream left */

    /* These never change, though the planes and steps above may. */
    uint32_t op_count;
    struct chain_op ops[CHAIN_MAX_OPS];
};

/* Some whole planes, or a box within one: some steps of some channels, for some templates. Channels
 * count in C order over their dimensions. A part has at most one of those dimensions in part: all
 * of the ones inside it, and one index of the ones outside. */
struct part {
    uint64_t plane, planes;
    uint64_t step, steps;
    uint64_t channel, channels;
    uint64_t first_template, templates;
};

static inline const struct chain_op *chain_end(const struct chain *chain)
{
    return chain->ops + chain->op_count;
}

/* Turns a stream's chain into that of one of its pieces. */
void chain_set_piece(struct chain *chain, uint64_t count, const struct advance *advance);

/* Two pieces of a stream with the same key can run on one chain, unless an op needs a launch. Keys
 * are compared with memcmp. */
struct piece_key {
    uint64_t count, carried, lead, steps, rows, open_steps, ends_row;
};
struct piece_key chain_piece_key(uint64_t count, const struct advance *advance);

/* Turns a stream's chain into that of a piece which is longer than any chunk. */
void chain_set_endless(struct chain *chain);

struct part chain_whole(const struct chain *chain);
uint64_t part_transforms(struct part part);

/* The samples that one transform reads: a frame with all its taps, or the transformed axes. */
uint64_t chain_taken(const struct chain *chain);

static inline bool chain_is_channel(const struct chain *chain, uint32_t dim)
{
    return dim > 0 && dim != chain->step_dim && chain->role[dim] == CHAIN_BATCH;
}

/* The indices that a part has along a channel dimension, which has `inner` channels to an index. */
struct span {
    uint64_t first, count;
};
struct span part_channel_span(struct part part, uint64_t inner, uint64_t size);

/* Whether all templates share one result. */
static inline bool chain_joins_templates(const struct chain *chain)
{
    return chain->state_kind == STATE_SEARCH;
}

static inline bool part_has_last_template(const struct chain *chain, struct part part)
{
    return part.first_template + part.templates == chain->templates;
}

/* The entries of the filter's table that a part reads. */
struct span chain_entries(const struct chain *chain, struct part part);

/* A part's range of the pairing index. `transforms` gets how many consecutive transforms share a
 * value. */
struct span chain_pairing_span(const struct chain *chain, struct part part, uint64_t *transforms);

/* The part with the channels of its result. */
static inline struct part chain_result(const struct chain *chain, struct part part)
{
    if (chain->keeps_channels)
        part.channels = chain->result_channels;
    return part;
}

/* Like chain_result(), with its steps replaced by the rows of the result that they complete. */
struct part chain_rows(const struct chain *chain, struct part part);

/* The units along a side's length that these steps or rows cover. */
struct reach {
    uint64_t first, count;
    int64_t origin; /* where the first step starts, counted from `first` */
};
struct reach chain_reach(const struct chain_side *side, struct part part);

#endif
