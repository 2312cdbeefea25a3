/* Peaks: in place of a store, the greatest local maxima of what it would write, above a threshold.
 *
 * The scan is the only pass over all values. It cuts each transform into slices, and notes each
 * slice's count of peaks and its greatest. The selection then takes the greatest of those again and
 * again, and goes back to a slice only if that has more. So no list of candidates can overflow, and
 * the result does not depend on the order in which warps run. */
#ifndef GPU_STAGES_PEAKS_H
#define GPU_STAGES_PEAKS_H

#include "gpu/stages/peak.h"
#include "gpu/stages/warp.h"

#define PEAKS_READS 16
#define NO_PLACE UINT64_MAX

enum peak_field { PEAK_VALUE, PEAK_REAL, PEAK_IMAGINARY, PEAK_TEMPLATE, PEAK_FOUND, PEAK_INDEX };

/* The greatest of `count` peaks. */
STAGE_FUNCTION struct peak_tally peak_tally_of(double value, uint64_t place, uint64_t count)
{
    struct peak_tally tally = { value, place, count };
    return tally;
}

STAGE_FUNCTION struct peak_tally no_peaks(void)
{
    return peak_tally_of(-INFINITY, NO_PLACE, 0);
}

/* A value of NaN stands for the start of the list. */
STAGE_FUNCTION bool peak_precedes(struct peak_tally a, struct peak_tally b)
{
    return !(a.value <= b.value) || (a.value == b.value && a.place < b.place);
}

STAGE_FUNCTION struct peak_tally peaks_merge(struct peak_tally a, struct peak_tally b)
{
    struct peak_tally first = peak_precedes(b, a) ? b : a;
    return peak_tally_of(first.value, first.place, a.count + b.count);
}

STAGE_FUNCTION struct peak_tally peaks_merge_lanes(struct peak_tally own, struct warp warp)
{
    for (uint32_t bits = warp.lanes / 2; bits > 0; bits /= 2)
        own = peaks_merge(own, peak_tally_of(WARP_EXCHANGE(own.value, bits),
                                             WARP_EXCHANGE(own.place, bits),
                                             WARP_EXCHANGE(own.count, bits)));
    return own;
}

/* Counts the value at `place` if it is a peak, and comes after `last`. */
STAGE_RARE_FUNCTION struct peak_tally peaks_judge(const struct stage *stage, uint64_t transform,
                                                  uint64_t place, struct peak_tally last)
{
    uint64_t at[STAGE_AXES];
    peak_indices(stage, place, at);
    uint64_t source = store_source(stage, transform, at[0], at[1]);
    struct peak_tally one =
        peak_tally_of(peak_value(stage, source, (uint32_t)at[2], stage->source_dtype), place, 1);
    bool is_peak = one.value > stage->peaks.threshold && peak_precedes(last, one);
    for (uint32_t axis = 0; axis < STAGE_AXES && is_peak; axis++)
        is_peak = stage->view.extent[axis] == 1 ||
                  !(peak_neighbour(stage, transform, at, axis, false) >= one.value ||
                    peak_neighbour(stage, transform, at, axis, true) > one.value);
    return is_peak ? one : no_peaks();
}

/* The peaks of a slice that come after `last`. */
STAGE_FUNCTION struct peak_tally peaks_in_slice(const struct stage *stage, uint64_t transform,
                                                uint64_t slice, struct peak_tally last,
                                                struct warp warp, uint32_t dtype)
{
    const uint64_t points = stage->view.extent[2], begin = slice * PEAKS_SLICE_POINTS;
    const struct fold_range range = { begin,
                                      least_of(begin + PEAKS_SLICE_POINTS, stage->line_length),
                                      warp.lane, warp.lanes };
    const real least = (real)stage->peaks.least_power;
    struct peak_tally tally = no_peaks();
    for (struct fold_line line = fold_first_line(range, points); line.begin < line.end;
         line = fold_next_line(range, points, line)) {
        uint64_t outer = line.index, middle = take_digit(&outer, stage->view.extent[1]);
        uint64_t source = store_source(stage, transform, outer, middle);
        const uint32_t end = (uint32_t)line.end;
        for (uint32_t first = (uint32_t)line.begin + warp.lane; first < end;
             first += PEAKS_READS * warp.lanes) {
            element reads[PEAKS_READS];
            STAGE_UNROLL_BY(PEAKS_READS)
            for (uint32_t k = 0; k < PEAKS_READS; k++) {
                uint32_t i = first + k * warp.lanes;
                reads[k] = store_read_at(stage, source, i < end ? i : first, dtype);
            }
            uint32_t candidates = 0;
            STAGE_UNROLL_BY(PEAKS_READS)
            for (uint32_t k = 0; k < PEAKS_READS; k++)
                candidates |= (uint32_t)(first + k * warp.lanes < end &&
                                         element_value(reads[k], VALUE_POWER).re >= least)
                              << k;
            for (uint32_t i = first; candidates; candidates >>= 1, i += warp.lanes)
                if (candidates & 1)
                    tally = peaks_merge(
                        tally, peaks_judge(stage, transform, line.index * points + i, last));
        }
    }
    return peaks_merge_lanes(tally, warp);
}

/* An item is a slice of a transform. */
STAGE_FUNCTION void peaks_scan_warp(const struct stage *stage, uint64_t item, struct warp warp,
                                    uint32_t dtype, uint32_t tile)
{
    uint64_t transform = item, slice = take_digit(&transform, stage->slices);
    const struct peak_tally none_taken = peak_tally_of(NAN, NO_PLACE, 0);
    struct peak_tally tally = peaks_in_slice(stage, transform, slice, none_taken, warp, dtype);
    if (warp.lane == 0)
        stage->peaks.tallies[item] = tally;
}

/* The transform that is member `member` of a list. */
STAGE_FUNCTION uint64_t peaks_member(const struct stage *stage, uint64_t list, uint64_t member)
{
    return member * stage->lines + list;
}

/* Its place is that of the slice, among those of all members. */
STAGE_FUNCTION struct peak_tally peaks_best_slice(const struct stage *stage, uint64_t list,
                                                  struct warp warp)
{
    struct peak_tally best = no_peaks();
    for (uint64_t member = 0; member < stage->peaks.members; member++) {
        const struct peak_tally *tallies =
            stage->peaks.tallies + peaks_member(stage, list, member) * stage->slices;
        for (uint64_t first = warp.lane; first < stage->slices; first += PEAKS_READS * warp.lanes) {
            struct peak_tally reads[PEAKS_READS];
            STAGE_UNROLL_BY(PEAKS_READS)
            for (uint32_t k = 0; k < PEAKS_READS; k++)
                reads[k] = tallies[least_of(first + k * warp.lanes, stage->slices - 1)];
            STAGE_UNROLL_BY(PEAKS_READS)
            for (uint32_t k = 0; k < PEAKS_READS; k++) {
                uint64_t slice = first + k * warp.lanes;
                reads[k].place = member * stage->slices + slice;
                best = peaks_merge(best, slice < stage->slices ? reads[k] : no_peaks());
            }
        }
    }
    return peaks_merge_lanes(best, warp);
}

STAGE_FUNCTION void peaks_write(const struct stage *stage, uint64_t transform,
                                struct peak_tally peak, double *record, uint32_t dtype)
{
    const struct stage_peaks *peaks = &stage->peaks;
    uint64_t at[STAGE_AXES];
    peak_indices(stage, peak.place, at);
    element read =
        store_read_at(stage, store_source(stage, transform, at[0], at[1]), (uint32_t)at[2], dtype);
    record[PEAK_VALUE] = peak.value;
    record[PEAK_REAL] = peaks->parts ? read.re * stage->amplitude : NAN;
    record[PEAK_IMAGINARY] = peaks->parts == 2 ? read.im * stage->amplitude
                             : peaks->parts    ? 0
                                               : NAN;
    uint64_t template_index = peaks->first_template + transform / peaks->per_template;
    record[PEAK_TEMPLATE] = (double)template_index;
    for (uint32_t i = 0; i < stage->store.axis_count; i++)
        record[PEAK_INDEX + i] = (double)at[stage->store.axes[i]];
}

/* Writes the greatest peak of that slice, and leaves the slice with its next. */
STAGE_FUNCTION void peaks_take(const struct stage *stage, uint64_t list, uint64_t number,
                               double *record, struct warp warp, uint32_t dtype)
{
    uint64_t slice = take_digit(&number, stage->slices);
    uint64_t transform = peaks_member(stage, list, number);
    struct peak_tally *noted = &stage->peaks.tallies[transform * stage->slices + slice];
    struct peak_tally taken = *noted, next = no_peaks();
    if (taken.count > 1)
        next = peaks_in_slice(stage, transform, slice, taken, warp, dtype);
    WARP_BARRIER();
    if (warp.lane == 0) {
        peaks_write(stage, transform, taken, record, dtype);
        *noted = next;
    }
    WARP_BARRIER();
}

/* An item is a list. It merges its members' peaks with those that earlier templates left, which win
 * a tie. Unless it is the last round, the merged list is then kept in their place. */
STAGE_FUNCTION void peaks_select_warp(const struct stage *stage, uint64_t list, struct warp warp,
                                      uint32_t dtype, uint32_t tile)
{
    const struct stage_peaks *peaks = &stage->peaks;
    const uint32_t fields = PEAK_INDEX + stage->store.axis_count, size = peaks->count * fields;
    double *merged = peaks->is_last ? (double *)stage->target +
                                          view_transform(&stage->view, list, 1).start * size
                                    : peaks->merged + list * size;
    const double *earlier = peaks->has_earlier ? peaks->kept + list * size : NULL;
    struct peak_tally best = peaks_best_slice(stage, list, warp);
    double found = (double)best.count + (earlier ? earlier[PEAK_FOUND] : 0);
    for (double *record = merged; record < merged + size; record += fields) {
        bool has_earlier = earlier && !isnan(earlier[PEAK_VALUE]);
        if (best.count && !(has_earlier && earlier[PEAK_VALUE] >= best.value)) {
            peaks_take(stage, list, best.place, record, warp, dtype);
            best = peaks_best_slice(stage, list, warp);
        } else {
            for (uint32_t field = 0; field < fields && warp.lane == 0; field++)
                record[field] = has_earlier ? earlier[field] : NAN;
            earlier = has_earlier ? earlier + fields : NULL;
        }
        if (warp.lane == 0)
            record[PEAK_FOUND] = found;
    }
    WARP_BARRIER();
    for (uint32_t i = warp.lane; i < size && !peaks->is_last; i += warp.lanes)
        peaks->kept[list * size + i] = merged[i];
}

#endif
