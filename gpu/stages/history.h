/* The arrays of a channel's earlier steps: those of this chunk, then those in its history. The
 * history is [plane][channel][slot], and step s of the signal lies in slot s % slots. */
#ifndef GPU_STAGES_HISTORY_H
#define GPU_STAGES_HISTORY_H

#include "gpu/stages/warp.h"

/* Going back from a step, the arrays lie at even distances in the chunk, then in the history down
 * to slot 0, then from its last slot down. */
#define HISTORY_RUNS 3

struct history_place {
    uint64_t transform, step;
    real *slots;
};

/* `count` arrays, from the one `back` steps ago. Each earlier one lies `pitch` reals before. */
struct history_run {
    const real *newest;
    uint64_t pitch;
    uint32_t back, count;
};

STAGE_FUNCTION struct history_place history_locate(const struct stage_history *history,
                                                   uint64_t transform)
{
    uint64_t plane = transform, channel = take_digit(&plane, history->channels);
    struct history_place place = { transform, take_digit(&plane, history->steps), NULL };
    if (history->ring)
        place.slots = (real *)history->ring +
                      (plane * history->channels + channel) * history->slots * history->width;
    return place;
}

STAGE_FUNCTION struct history_run history_run(const struct stage *stage, struct history_place place,
                                              uint32_t number)
{
    const struct stage_history *history = &stage->history;
    uint64_t own = least_of(place.step, history->slots) + 1, width = history->width;
    struct history_run run = { (const real *)stage->source + place.transform * width,
                               history->channels * width, 0, number ? 0 : (uint32_t)own };
    uint64_t wanted = least_of(history->slots + 1 - own, history->past);
    if (number == 0 || wanted == 0)
        return run;
    uint64_t before_wrap = least_of(wanted, history->newest_slot + 1);
    run.newest = place.slots + (number == 1 ? history->newest_slot : history->slots - 1) * width;
    run.pitch = width;
    run.back = (uint32_t)(number == 1 ? own : own + before_wrap);
    run.count = (uint32_t)(number == 1 ? before_wrap : wanted - before_wrap);
    return run;
}

/* Saves the chunk's last steps. An item is a strip of one of them. */
STAGE_FUNCTION void history_warp(const struct stage *stage, uint64_t item, struct warp warp,
                                 uint32_t dtype, uint32_t tile)
{
    const struct stage_history *history = &stage->history;
    uint64_t saved = least_of(history->steps, history->slots), width = history->width;
    uint64_t strip = take_digit(&item, strips_of(width));
    uint64_t channel = take_digit(&item, history->channels);
    uint64_t step = history->steps - saved + take_digit(&item, saved);
    uint64_t transform = (item * history->steps + step) * history->channels + channel;
    uint64_t number = (item * history->channels + channel) * history->slots +
                      (history->past + step) % history->slots;
    real *slot = (real *)history->ring + number * width;
    FOR_OWN_POINTS(i, warp, strip, width)
    {
        slot[i] = ((const real *)stage->source)[transform * width + i];
    }
}

#endif
