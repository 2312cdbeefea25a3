/* Going through a slice of a fold's item. */
#ifndef GPU_STAGES_FOLD_H
#define GPU_STAGES_FOLD_H

#include "gpu/stages/element.h"

/* Several lanes may share a slice, each taking every so many elements. */
struct fold_range {
    uint64_t begin, end;
    uint32_t lane, lanes;
};

STAGE_FUNCTION struct fold_range fold_slice(const struct stage *stage, uint64_t slice,
                                            uint32_t lane, uint32_t lanes)
{
    uint64_t begin = slice * stage->slice_length, end = begin + stage->slice_length;
    struct fold_range range = { begin, end < stage->line_length ? end : stage->line_length, lane,
                                lanes };
    return range;
}

/* The points of one line that lie in a range, where an item is lines of `points` each. */
struct fold_line {
    uint64_t index, begin, end;
};

STAGE_FUNCTION struct fold_line fold_line_at(struct fold_range range, uint64_t points,
                                             uint64_t index, uint64_t begin)
{
    uint64_t left = range.end > index * points ? range.end - index * points : 0;
    struct fold_line line = { index, begin, left < points ? left : points };
    return line;
}

STAGE_FUNCTION struct fold_line fold_first_line(struct fold_range range, uint64_t points)
{
    uint64_t index = range.begin, begin = points ? take_digit(&index, points) : 0;
    return fold_line_at(range, points, index, begin);
}

STAGE_FUNCTION struct fold_line fold_next_line(struct fold_range range, uint64_t points,
                                               struct fold_line line)
{
    return fold_line_at(range, points, line.index + 1, 0);
}

#endif
