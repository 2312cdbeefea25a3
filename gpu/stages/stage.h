/* What a backend is told about a stage: one pass over an array, before or after an FFT. The FFT's
 * own array is dense, [transform][size[0]][size[1]][size[2]], and a line runs along size[2].
 *
 * A map writes `lines` of `line_length` elements. A fold makes one result for each of `lines`
 * items, from `line_length` elements; it cuts those into slices, whose partial results it then
 * merges. */
#ifndef GPU_STAGES_STAGE_H
#define GPU_STAGES_STAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol/dtype.h"

#define STAGE_AXES 3
#define STAGE_BATCH_DIMS 7
/* Places along a line are 32-bit numbers, which halves the work of a GPU. */
#define STAGE_MOST_POINTS UINT64_C(4000000000)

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
    uint64_t taps; /* the view's last extent is that of one */
    const void *means;
    /* Either a weight for each point, with these strides, or one axis's weights after another's. */
    const void *window;
    bool is_separable;
    uint64_t window_stride[STAGE_AXES];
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
    bool conjugates, whitens;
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
    uint64_t earlier_steps;
    bool closes;
    struct partial *open;
};

/* Point i of the result's axis is point (i + first) % size of the FFT's. */
struct stage_store {
    uint64_t first[STAGE_AXES];
    double scale;
    bool is_one_sided, takes_db;
    /* For a peak: the axes in the client's order, and those whose ends meet. */
    uint32_t axis_count;
    uint8_t axes[STAGE_AXES];
    bool wraps[STAGE_AXES];
};

struct stage {
    uint32_t kind;
    bool is_double;
    uint32_t source_dtype, target_dtype;
    const void *source;
    void *target;
    uint64_t lines, line_length;
    uint64_t slices, slice_length;
    struct partial *partials;

    uint64_t size[STAGE_AXES];
    struct stage_view view;
    uint64_t real_length; /* of the signal whose half spectrum a load or a store deals with */
    uint32_t value;       /* what a store or a reduction takes, of its source times `amplitude` */
    double amplitude;
    union {
        struct stage_load load;
        struct stage_twiddle twiddle;
        struct stage_multiply multiply;
        struct stage_reduce reduce;
        struct stage_store store;
    };
};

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
