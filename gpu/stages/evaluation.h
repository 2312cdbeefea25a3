/* What a backend is told about one pass of an expression over device arrays.
 *
 * The broadcast shape is reordered into kept dimensions and reduced ones, and each group counts its
 * elements in C order. Without a reduction the second group has one element. A pass covers a range
 * of each.
 *
 * The machine works on a vector of elements at a time, which spreads the cost of interpreting a
 * term. Vectors run along the last dimension of one group: whichever was innermost in the arrays.
 * A tile is the vectors of `lanes` threads, interleaved, so that neighbours read neighbours. */
#ifndef GPU_STAGES_EVALUATION_H
#define GPU_STAGES_EVALUATION_H

#include <assert.h>

#include "gpu/stages/strided.h"
#include "protocol/common/sizes.h"
#include "protocol/spec.h"
#include "protocol/terms.h"

/* Each group has at least one. */
#define EVALUATION_MOST_DIMS (SPEC_MAX_RANK + 1)

struct evaluated_array {
    char *memory; /* of its first element */
    uint32_t dtype;
    int64_t strides[EVALUATION_MOST_DIMS];
};

struct index_range {
    uint64_t first, count;
};

struct evaluation {
    uint32_t kept_rank, rank;
    uint64_t shape[EVALUATION_MOST_DIMS];
    bool is_along_reduced; /* the vectors are */
    uint32_t reduce;
    uint64_t reduced_size;

    struct index_range kept, reduced;
    struct partial
        *open; /* for a pass with part of one result's elements: what earlier ones gave */
    struct partial *partials;
    uint64_t most_partials;

    /* From evaluation_tile(). A unit is a tile of results, or else one result. Its loop over the
     * reduced elements has `turns`, and is cut into slices, each with a partial result. */
    uint32_t lanes;
    uint64_t line_length, first_line, tiles_per_line;
    uint64_t units, turns, slices;

    struct evaluated_array output;
    struct expression expression;
    struct evaluated_array arrays[EXPRESSION_MOST_OPERANDS];
};

/* What suits a backend. */
struct tiling {
    uint32_t width;                 /* of a vector */
    uint32_t most_lanes, most_team; /* of a tile; of those that can merge their sums */
    uint64_t threads;               /* that keep it busy */
};

#define EVALUATION_LEAST_TURNS 8

static inline void evaluation_tile(struct evaluation *pass, struct tiling tiling)
{
    assert(pass->kept.count > 0);
    bool is_along_reduced = pass->is_along_reduced;
    const struct index_range along = is_along_reduced ? pass->reduced : pass->kept;
    uint64_t length = larger(pass->shape[(is_along_reduced ? pass->rank : pass->kept_rank) - 1], 1);
    uint64_t longest = smaller(length, along.count), vectors = divide_up(longest, tiling.width);
    uint64_t lanes = smaller(power_of_two_above(vectors),
                             is_along_reduced ? tiling.most_team : tiling.most_lanes);
    /* A line just over a tile, as of a half spectrum, wastes less in narrower ones. */
    if (!is_multiple(vectors, lanes) && vectors < 8 * lanes)
        lanes = smaller(lanes, tiling.most_team);
    assert(lanes > 0);
    pass->lanes = (uint32_t)lanes;
    pass->line_length = length;
    pass->first_line = along.first / length;
    pass->tiles_per_line = divide_up(vectors, lanes);
    uint64_t lines = divide_up(along.first + along.count, length) - pass->first_line;
    pass->units = is_along_reduced ? pass->kept.count : lines * pass->tiles_per_line;
    pass->turns = is_along_reduced ? lines * pass->tiles_per_line : pass->reduced.count;
    uint64_t useful =
        smaller(tiling.threads / (pass->units * lanes), pass->turns / EVALUATION_LEAST_TURNS);
    pass->slices = larger(smaller(useful, pass->most_partials / pass->kept.count), 1);
}

#endif
