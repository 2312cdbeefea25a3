/* One op of a chain, as what it declares. Chunking, routing and budgets read only this, and know no
 * op by name. The figures are for one transform, so they hold however a job is cut. */
#ifndef GPU_CHAIN_OP_H
#define GPU_CHAIN_OP_H

#include "gpu/stages/stage.h"
#include "protocol/residents.h"

#define CHAIN_MAX_OPS 12

/* So many complex products in registers take as long as one byte of work. */
#define PRODUCTS_PER_WORK 8

/* An array is named by the place in the list of the op that owns it, or is one of these. */
enum { ARRAY_INPUT = -1, ARRAY_NONE = -2 };

/* What an op's array has an item for. */
enum op_unit {
    PER_TRANSFORM,
    PER_FFT_ROW,    /* each transform, in a round for each template, and a plan's spare rows */
    PER_RESULT_ROW, /* each result channel and template of a round, in each row of the result */
    PER_SLICE,      /* the same for each slice of a row */
};

/* An op after the FFT takes `value` of each element of its source, times `amplitude`. The source
 * has an array of `size` for each transform, or for each channel of a row. */
struct op_values {
    uint32_t dtype, value;
    double amplitude;
    uint64_t size[STAGE_AXES];
};

struct chain_op {
    const struct op_type *type; /* its code, in gpu/ops */

    int8_t source, second_source; /* the arrays that it reads */
    int8_t target;                /* its own, or an earlier op's that is free by then */
    bool is_per_template;         /* else it runs once for all templates */
    /* No program has its stage. Only such an op may read the chain's origin or past_steps. */
    bool needs_launch;

    /* Its own array, which lies in scratch memory unless the op is the last to run. */
    uint8_t result_unit;
    uint64_t result_bytes;

    /* A fold cuts so many elements into slices, and has a partial result for each in scratch. */
    uint64_t fold_elements;
    bool fold_has_lanes;

    /* The table that it reads: the device's copy of a resident. It has one entry, unless it is the
     * filter's. */
    uint8_t table_role;
    uint64_t entry_bytes;        /* 0: it reads none */
    uint64_t entry_upload_bytes; /* what a chunk is charged for each entry */

    /* What it carries from chunk to chunk, for each item of the chain's state_kind. A chain has at
     * most one op that does. */
    uint64_t state_bytes;

    uint64_t footprint; /* a bound on its largest scratch array, which limits a chunk */
    uint64_t work;      /* as the bytes of an FFT's array that take as long */

    /* The rest is for its own code. */
    struct op_values values;
    union {
        struct {
            bool unfolds, mixes, corrects_phase, weighs, is_correlated;
            uint64_t per_tuning; /* templates */
        } samples;
        struct stage_twiddle twiddle;
        struct stage_multiply multiply;
        struct stage_cross cross;
        struct stage_reduce reduce;
        uint64_t hop;
        const struct evaluation *evaluation;
        struct {
            struct stage_store store;
            struct stage_peaks peaks;
        };
    };
};

#endif
