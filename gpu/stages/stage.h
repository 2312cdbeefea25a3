/* What a backend is told about a stage: one pass over an array, before or after an FFT. The FFT's
 * own array is dense, [transform][size[0]][size[1]][size[2]], and a line runs along size[2].
 *
 * A map writes `lines` of `line_length` elements. A fold makes one result for each of `lines`
 * items, from `line_length` elements; it cuts those into slices, whose partial results it then
 * merges. A warp stage has `lines` items, which each take a warp of threads. */
#ifndef GPU_STAGES_STAGE_H
#define GPU_STAGES_STAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol/dtype.h"
#include "protocol/spec_keys.h"

#define STAGE_AXES 3
#define STAGE_BATCH_DIMS 7
/* Places along a line are 32-bit numbers, which halves the work of a GPU. */
#define STAGE_MOST_POINTS UINT64_C(4000000000)

/* The points that a warp takes at a time. */
#define STRIP_POINTS 32
/* The most steps that a cross adds up in the job's own precision, ahead of the reduction. */
#define SLICE_SHIFT 7
#define SLICE_STEPS (1U << SLICE_SHIFT)
#define COMBINE_TILE 4
#define CROSS_MOST_TILE 8
#define PEAKS_SLICE_POINTS 2048

#ifdef __CUDACC__
#define STAGE_TRAIT static inline __host__ __device__
#else
#define STAGE_TRAIT static inline
#endif

enum stage_kind {
    STAGE_LOAD,
    STAGE_UNFOLD,
    STAGE_TWIDDLE,
    STAGE_MULTIPLY,
    STAGE_STORE,
    STAGE_MEAN,
    STAGE_PRESUM,
    STAGE_REDUCE,
    STAGE_PEAK,
    /* No program has these. */
    STAGE_MIX,
    STAGE_COMBINE,
    STAGE_OVERLAP_ADD,
    STAGE_HISTORY,
    STAGE_CROSS,
    STAGE_PEAKS_SCAN,
    STAGE_PEAKS_SELECT,
};

/* Where the transforms lie in the client's array, in elements. Unused axes come first. */
struct stage_view {
    uint32_t batch_rank;
    uint64_t batch_extent[STAGE_BATCH_DIMS], batch_stride[STAGE_BATCH_DIMS];
    uint64_t extent[STAGE_AXES], stride[STAGE_AXES];
    /* With a hop, the last axis of transform t starts at origin + (t / channels % steps) * hop in a
     * signal of `length`, and may reach past either end of it. */
    uint64_t hop, channels, steps, length;
    int64_t origin;
};

/* Point i of an FFT's axis takes point (i + turn) % size + skip of the input. */
struct stage_load {
    double offset, gain;
    uint64_t turn[STAGE_AXES], skip[STAGE_AXES];
    uint64_t taps;       /* the view's last extent is that of one */
    uint64_t first_line; /* of the view, which becomes the target's line 0 */
    const void *means;   /* of so many transforms, which further ones repeat */
    uint64_t transforms;
    /* Either a weight for each point, with these strides, or one axis's weights after another's. */
    const void *window;
    bool is_separable, is_msb_first, has_levels;
    uint64_t window_stride[STAGE_AXES];
    float levels[SPEC_MAX_LEVELS];
};

/* Point i of a transform of step s has the index origin + s * hop + i * stride, which gives its
 * phase. Transforms are [tuning][...][step][channel]. */
struct stage_mix {
    const double *tuning; /* or NULL */
    double sign;
    uint64_t first; /* the number of the stage's transform 0 among those */
    uint64_t per_tuning, steps, channels;
    uint64_t origin, hop, stride;
    bool corrects_phase;
};

/* One of the two passes that make an FFT a DCT or DST. `size` is that of the real array. */
struct stage_twiddle {
    uint8_t type;       /* of the forward transform that it computes */
    uint8_t first_axis; /* the ones before it are not transformed */
    bool is_after_fft, is_sine, orthogonalizes;
    uint64_t fft_size[STAGE_AXES]; /* of the FFT's array on its side */
};

/* The target is [template][transform], and `size` is that of a spectrum. */
struct stage_multiply {
    const void *templates;
    uint64_t transforms;
    double boost; /* unless it is 0, multiplies each factor, in double precision */
    bool conjugates, whitens;
};

/* The source is [plane][step][channel][width], in reals. Each step needs `slots` earlier ones. */
struct stage_history {
    void *ring; /* NULL if no other chunk has steps of these channels */
    uint64_t slots, steps, channels, width;
    uint64_t past, newest_slot; /* the steps before this chunk, and where the last of them lies */
};

/* Template t and transform n take the table's entry
 *
 *     (first_template + t) % templates_in_table * filters + (first + n / transforms % count) /
 * inner % filters */
struct stage_combine {
    uint64_t first_template, templates, templates_in_table;
    struct {
        uint64_t transforms, first, count, inner, filters;
    } pairing;
    uint32_t aliases;
    bool shares_spectra; /* else the source has each template's own */
};

struct stage_cross {
    uint64_t outer, channels, inner; /* the dimensions of a step's channels */
    uint64_t steps, rows, group, slices;
};

enum stage_value { VALUE_COMPLEX, VALUE_REAL, VALUE_MAGNITUDE, VALUE_POWER };

/* The two numbers that a fold carries along. */
struct __attribute__((aligned(16))) partial {
    double first, second;
};

/* The source is [plane][step][width] and the target [plane][row][width], twice for REDUCE_MEAN_MAX.
 * A row that other chunks share is alone in its plane, and has its partial results in `open`. */
struct stage_reduce {
    uint32_t kind; /* enum reduce */
    uint64_t steps, rows, group, width;
    /* A cross has added up each 2^slice_shift steps to one term. The pitches count terms. */
    uint32_t slice_shift;
    uint64_t row_pitch, plane_pitch;
    uint64_t earlier_steps;
    bool closes;
    struct partial *open;
};

/* Point i of the result's axis is point (i + first) % size of the FFT's. */
struct stage_store {
    uint64_t first[STAGE_AXES];
    /* The first multiplies the value. For a power, the second does the same to its root. */
    double factor, root_factor;
    double doubling; /* multiplies the bins that stand for two; 0: there are none */
    bool is_extreme; /* the factor is beyond the job's precision */
    bool takes_db;
    /* For a peak: the axes in the client's order, and those whose ends meet. */
    uint32_t axis_count;
    uint8_t axes[STAGE_AXES];
    bool wraps[STAGE_AXES];
};

struct peak_tally {
    double value;
    uint64_t place, count;
};

/* Each of the stage's `lines` lists has the peaks of so many `members`, which are transforms. */
struct stage_peaks {
    double threshold;
    double least_power; /* of any value of the source that ends up above that */
    uint32_t count;
    uint32_t parts; /* of the source's values that a record shows */
    uint64_t members, first_template, per_template;
    struct peak_tally *tallies; /* for each slice of each transform */
    double *kept, *merged;      /* lists from round to round */
    bool has_earlier, is_last;
};

struct stage {
    uint32_t kind;
    bool is_double;
    uint32_t source_dtype, target_dtype;
    const void *source;
    void *target;
    uint32_t tile; /* of a warp stage that has one */
    uint64_t lines, line_length;
    uint64_t slices, slice_length;
    struct partial *partials;

    uint64_t size[STAGE_AXES];
    struct stage_view view;
    uint64_t real_length; /* of the signal whose half spectrum a load or a store deals with */
    uint32_t value;       /* what a store or a reduction takes of its source */
    double amplitude;
    union {
        struct {
            struct stage_load load;
            struct stage_mix mix;
        };
        struct stage_twiddle twiddle;
        struct {
            struct stage_multiply multiply;
            struct stage_combine combine;
            struct stage_history history;
            const void *window; /* of an overlap-add */
        };
        struct stage_cross cross;
        struct stage_reduce reduce;
        struct {
            struct stage_store store;
            struct stage_peaks peaks;
        };
    };
};

STAGE_TRAIT uint64_t strips_of(uint64_t points)
{
    return (points + STRIP_POINTS - 1) / STRIP_POINTS;
}

STAGE_TRAIT uint64_t cross_tiles(uint64_t channels, uint32_t tile)
{
    uint64_t side = (channels + tile - 1) / tile;
    return side * (side + 1) / 2;
}

STAGE_TRAIT bool stage_is_fold(const struct stage *stage)
{
    return stage->kind == STAGE_MEAN || stage->kind == STAGE_PRESUM ||
           stage->kind == STAGE_REDUCE || stage->kind == STAGE_PEAK;
}

/* Whether a fold's item lies in a row, so that a GPU's lanes should share it. In the other folds
 * it is neighbouring items that lie side by side. */
STAGE_TRAIT bool stage_has_lanes(const struct stage *stage)
{
    return stage->kind == STAGE_MEAN || stage->kind == STAGE_PEAK;
}

#endif
