/* Overlap-add: each step's `line_length` samples are the sum of the windowed frames that reach
 * them. An item is a strip of one step, and `size[2]` is a frame's length. */
#ifndef GPU_STAGES_OVERLAP_ADD_H
#define GPU_STAGES_OVERLAP_ADD_H

#include "gpu/stages/history.h"

STAGE_FUNCTION void overlap_add_warp(const struct stage *stage, uint64_t item, struct warp warp,
                                     uint32_t dtype, uint32_t tile)
{
    const real *window = (const real *)stage->window;
    uint64_t hop = stage->line_length, strip = take_digit(&item, strips_of(hop));
    struct history_place place = history_locate(&stage->history, item);
    FOR_OWN_POINTS(i, warp, strip, hop)
    {
        element sum = element_of(0, 0);
        for (uint32_t number = 0; number < HISTORY_RUNS; number++) {
            struct history_run run = history_run(stage, place, number);
            uint64_t point = i + run.back * hop;
            for (uint32_t k = 0; k < run.count && point < stage->size[2]; k++, point += hop) {
                element term = element_times(element_read(run.newest - k * run.pitch, point, dtype),
                                             window ? window[point] : 1);
                sum = element_of(sum.re + term.re, sum.im + term.im);
            }
        }
        element_write(stage->target, item * hop + i, dtype, sum);
    }
}

#endif
