/* Peak: in place of a store, the first greatest value of what it would write, for each transform.
 * Its record is that value, its index on each axis, then the values before and after it on each. A
 * partial result is a value and its place. */
#ifndef GPU_STAGES_PEAK_H
#define GPU_STAGES_PEAK_H

#include "gpu/stages/fold.h"
#include "gpu/stages/store.h"

/* Like NumPy's, it takes a NaN as the greatest. */
STAGE_FUNCTION struct partial peak_merge(const struct stage *stage, struct partial a,
                                         struct partial b)
{
    bool is_tie = a.first == b.first || (isnan(a.first) && isnan(b.first));
    return (is_tie ? b.second < a.second : b.first > a.first || isnan(b.first)) ? b : a;
}

STAGE_FUNCTION real peak_value(const struct stage *stage, uint64_t source, uint32_t i,
                               uint32_t dtype)
{
    return store_finish(stage, i, stage->value, store_read_at(stage, source, i, dtype)).re;
}

STAGE_FUNCTION struct partial peak_fold(const struct stage *stage, uint64_t item,
                                        struct fold_range range, uint32_t dtype)
{
    uint64_t points = stage->view.extent[2], place = UINT64_MAX;
    real greatest = -INFINITY;
    for (struct fold_line line = fold_first_line(range, points); line.begin < line.end;
         line = fold_next_line(range, points, line)) {
        uint64_t outer = line.index, middle = take_digit(&outer, stage->view.extent[1]);
        uint64_t source = store_source(stage, item, outer, middle);
        for (uint32_t i = (uint32_t)line.begin + range.lane; i < line.end; i += range.lanes) {
            real value = peak_value(stage, source, i, dtype);
            if (place == UINT64_MAX || (!(value <= greatest) && !isnan(greatest))) {
                greatest = value;
                place = line.index * points + i;
            }
        }
    }
    return partial_of(greatest, (double)place);
}

STAGE_FUNCTION void peak_indices(const struct stage *stage, uint64_t place, uint64_t *indices)
{
    indices[2] = take_digit(&place, stage->view.extent[2]);
    indices[1] = take_digit(&place, stage->view.extent[1]);
    indices[0] = place;
}

/* NaN past an end that does not meet the other. */
STAGE_FUNCTION double peak_neighbour(const struct stage *stage, uint64_t item, const uint64_t *peak,
                                     uint32_t axis, bool is_after)
{
    uint64_t at[STAGE_AXES];
    for (uint32_t each = 0; each < STAGE_AXES; each++) {
        uint64_t extent = stage->view.extent[each];
        if (each == axis && peak[each] == (is_after ? extent - 1 : 0) && !stage->store.wraps[each])
            return NAN;
        at[each] = each == axis ? (peak[each] + (is_after ? 1 : extent - 1)) % extent : peak[each];
    }
    return peak_value(stage, store_source(stage, item, at[0], at[1]), (uint32_t)at[2],
                      stage->source_dtype);
}

STAGE_FUNCTION void peak_finish(const struct stage *stage, uint64_t item, struct partial partial)
{
    const struct stage_view *view = &stage->view;
    uint32_t count = stage->store.axis_count;
    double *record =
        (double *)stage->target + view_transform(view, item, 1).start * (1 + 3 * count);
    uint64_t peak[STAGE_AXES];
    peak_indices(stage, (uint64_t)partial.second, peak);
    record[0] = partial.first;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t axis = stage->store.axes[i];
        record[1 + i] = (double)peak[axis];
        record[1 + count + 2 * i] = peak_neighbour(stage, item, peak, axis, false);
        record[2 + count + 2 * i] = peak_neighbour(stage, item, peak, axis, true);
    }
}

#endif
