/* Load: from the client's array to the FFT's. It converts, frames, removes the mean, windows,
 * folds, pads, crops, shifts and reorders. */
#ifndef GPU_STAGES_LOAD_H
#define GPU_STAGES_LOAD_H

#include "gpu/stages/sample.h"
#include "gpu/stages/view.h"

struct load_line {
    struct run run;
    uint32_t points; /* of a tap; the rest is padding */
    element mean;
    const real *window;
    real weight;
    uint64_t target;
    bool is_whole; /* point i of each tap is the run's and the window's own i, and always there */
};

struct load_read {
    sample read;
    real weight;
};

STAGE_FUNCTION uint32_t load_point(const struct stage *stage, int axis, uint64_t i)
{
    return turned(i, stage->load.turn[axis], stage->size[axis]) + (uint32_t)stage->load.skip[axis];
}

STAGE_FUNCTION struct load_line load_locate(const struct stage *stage, uint64_t index)
{
    const struct stage_load *load = &stage->load;
    const struct stage_view *view = &stage->view;
    struct load_line line;
    line.target = index * stage->size[2];
    index += load->first_line;
    uint64_t middle = load_point(stage, 1, take_digit(&index, stage->size[1]));
    uint64_t outer = load_point(stage, 0, take_digit(&index, stage->size[0]));
    line.run =
        view_line(view, view_transform(view, index, view->extent[2] * load->taps), outer, middle);
    line.points = view_has_line(view, outer, middle) ? (uint32_t)view->extent[2] : 0;
    line.mean = load->means ? ((const element *)load->means)[take_digit(&index, load->transforms)]
                            : element_of(0, 0);
    line.window = (const real *)load->window;
    line.weight = 1;
    if (line.window && line.points && load->is_separable) {
        line.weight = line.window[outer] * line.window[view->extent[0] + middle];
        line.window += view->extent[0] + view->extent[1];
    } else if (line.window && line.points) {
        line.window += outer * load->window_stride[0] + middle * load->window_stride[1];
    }
    line.is_whole = line.points >= stage->size[2] && line.run.begin == 0 &&
                    line.run.count >= line.points * load->taps && view->stride[2] == 1 &&
                    (load->turn[2] | load->skip[2]) == 0 &&
                    (!line.window || load->window_stride[2] == 1);
    return line;
}

STAGE_FUNCTION uint32_t load_passes(const struct stage *stage)
{
    return (uint32_t)stage->load.taps;
}

STAGE_FUNCTION struct load_read load_fetch(const struct stage *stage, const struct load_line *line,
                                           uint32_t i, uint32_t tap, uint32_t dtype)
{
    struct load_read fetched = { { { 0, 0 } }, 1 };
    bool whole = line->is_whole;
    uint32_t in_tap = whole ? i : load_point(stage, 2, i), point = in_tap + tap * line->points;
    if (whole || (in_tap < line->points && run_has(line->run, point)))
        fetched.read = sample_read(
            stage->source, line->run.start + point * (whole ? 1 : stage->view.stride[2]), dtype);
    if ((whole || in_tap < line->points) && line->window)
        fetched.weight = line->window[point * (whole ? 1 : stage->load.window_stride[2])];
    return fetched;
}

STAGE_FUNCTION element load_add(const struct stage *stage, const struct load_line *line, uint32_t i,
                                uint32_t tap, uint32_t dtype, struct load_read fetched, element sum)
{
    uint32_t in_tap = load_point(stage, 2, i);
    element value = line->is_whole || run_has(line->run, in_tap + tap * line->points)
                        ? sample_convert(&stage->load, fetched.read, dtype)
                        : element_of(0, 0);
    element weighted = element_of(sum.re + (value.re - line->mean.re) * fetched.weight,
                                  sum.im + (value.im - line->mean.im) * fetched.weight);
    return line->is_whole || in_tap < line->points ? weighted : sum;
}

STAGE_FUNCTION void load_put(const struct stage *stage, const struct load_line *line, uint32_t i,
                             uint32_t dtype, element sum)
{
    element_write(stage->target, line->target + i, dtype, element_times(sum, line->weight));
}

#endif
