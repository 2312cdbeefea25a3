/* Cross: the products of all pairs of channels, added up over a slice of a row's steps.
 *
 * The source is [plane][step][outer][channel][width] and the target
 * [plane][row][slice][outer][pair] [width]. For each point of the width that is a matrix times its
 * own conjugate transpose. An item is a strip of a square tile of pairs, whose sums stay in
 * registers, so that each value read serves `tile` products. `line_length` is the width. A tile of
 * over 2 counts its elements in 32 bits, which saves registers. */
#ifndef GPU_STAGES_CROSS_H
#define GPU_STAGES_CROSS_H

#include "gpu/stages/warp.h"

#define CROSS_STEPS_AHEAD 3
#define FOR_CROSS_TILE(k) STAGE_UNROLL for (uint32_t k = 0; (k) < tile; (k)++)

/* The first channels of a tile's rows and of its columns. */
struct cross_corner {
    uint32_t row, column;
};

/* Tiles on or above the diagonal are numbered column by column. */
STAGE_FUNCTION struct cross_corner cross_corner_of(uint64_t number, uint32_t tile)
{
    uint64_t column = (uint64_t)((sqrt(8 * (double)number + 1) - 1) / 2);
    struct cross_corner corner = { (uint32_t)(number - column * (column + 1) / 2) * tile,
                                   (uint32_t)column * tile };
    return corner;
}

STAGE_FUNCTION const void *cross_address(const struct stage *stage, uint64_t index, uint32_t dtype)
{
    return (const real *)stage->source + index * (dtype == DTYPE_COMPLEX ? 2 : 1);
}

/* Reads a tile's channels from `first`. Past the last channel it repeats that one. */
STAGE_FUNCTION void cross_read(const struct stage *stage, uint64_t start, uint32_t first,
                               element *values, uint32_t dtype, uint32_t tile)
{
    const uint32_t last = (uint32_t)stage->cross.channels - 1 - first;
    const void *source = cross_address(stage, start + first * stage->line_length, dtype);
    FOR_CROSS_TILE(k)
    {
        uint64_t index = tile > 2 ? (k < last ? k : last) * (uint32_t)stage->line_length
                                  : least_of(k, last) * stage->line_length;
        values[k] = element_read(source, index, dtype);
    }
}

/* The sums leave registers for too few warps to hide the memory's delay. So each lane asks ahead
 * for one piece of the strips that its warp will read. This is that piece's distance from the
 * lane's own point of channel 0. */
STAGE_FUNCTION int64_t cross_share(const struct stage *stage, struct cross_corner corner,
                                   uint32_t lane, uint32_t tile)
{
    uint32_t channel = (lane / tile % 2 ? corner.column : corner.row) + lane % tile;
    uint32_t point = lane / (2 * tile) * (2 * tile);
    return (int64_t)(least_of(channel, stage->cross.channels - 1) * stage->line_length + point) -
           lane;
}

STAGE_FUNCTION void cross_tile(const struct stage *stage, struct cross_corner corner,
                               uint64_t start, uint32_t steps, element *target, uint32_t lane,
                               uint32_t dtype, uint32_t tile)
{
    const uint64_t width = stage->line_length, channels = stage->cross.channels;
    const uint64_t pitch = stage->cross.outer * channels * width;
    const uint64_t ahead =
        CROSS_STEPS_AHEAD * pitch + (uint64_t)cross_share(stage, corner, lane, tile);
    const real boost = (real)stage->amplitude;
    element sums[CROSS_MOST_TILE][CROSS_MOST_TILE];
    FOR_CROSS_TILE(i) FOR_CROSS_TILE(j) sums[i][j] = element_of(0, 0);
    STAGE_UNROLL_BY(1)
    for (uint32_t step = 0; step < steps; step++, start += pitch) {
        element rows[CROSS_MOST_TILE], columns[CROSS_MOST_TILE];
        cross_read(stage, start, corner.row, rows, dtype, tile);
        cross_read(stage, start, corner.column, columns, dtype, tile);
        if (step + CROSS_STEPS_AHEAD < steps)
            WARP_PREFETCH(cross_address(stage, start + ahead, dtype));
        FOR_CROSS_TILE(k) rows[k] = element_times(rows[k], boost);
        FOR_CROSS_TILE(k) columns[k] = element_of(columns[k].re * boost, -columns[k].im * boost);
        FOR_CROSS_TILE(i)
        FOR_CROSS_TILE(j) sums[i][j] = element_add_product(sums[i][j], rows[i], columns[j]);
    }
    FOR_CROSS_TILE(i)
    FOR_CROSS_TILE(j)
    {
        uint64_t row = corner.row + i, column = corner.column + j;
        if (row <= column && column < channels)
            target[(row * channels - row * (row + 1) / 2 + column) * width] =
                element_of(sums[i][j].re, row == column ? 0 : sums[i][j].im);
    }
}

/* Tiles run fastest, so that the warps of a block find each other's values in the cache. */
STAGE_FUNCTION void cross_warp(const struct stage *stage, uint64_t item, struct warp warp,
                               uint32_t dtype, uint32_t tile)
{
    const struct stage_cross *cross = &stage->cross;
    const uint64_t width = stage->line_length, channels = cross->channels;
    struct cross_corner corner =
        cross_corner_of(take_digit(&item, cross_tiles(channels, tile)), tile);
    uint64_t strip = take_digit(&item, strips_of(width));
    element *target = (element *)stage->target + item * (channels * (channels + 1) / 2) * width;
    uint64_t outer = take_digit(&item, cross->outer);
    uint64_t in_row = take_digit(&item, cross->slices) * SLICE_STEPS;
    uint64_t first = take_digit(&item, cross->rows) * cross->group + in_row;
    if (first >= cross->steps)
        return;
    uint64_t steps = least_of(least_of(cross->steps - first, cross->group - in_row), SLICE_STEPS);
    uint64_t start = ((item * cross->steps + first) * cross->outer + outer) * channels * width;
    FOR_OWN_POINTS(i, warp, strip, width)
    {
        cross_tile(stage, corner, start + i, (uint32_t)steps, target + i, warp.lane, dtype, tile);
    }
}

#endif
