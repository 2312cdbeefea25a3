/* The load of half a spectrum. SciPy ignores the part of the DC and Nyquist planes that is not
 * Hermitian, and cuFFT does not at some sizes, so that part is removed. For a complex FFT it also
 * supplies the other half. */
#ifndef GPU_STAGES_UNFOLD_H
#define GPU_STAGES_UNFOLD_H

#include "gpu/stages/load.h"

struct unfold_line {
    struct run own, mirror; /* the mirror holds the negated frequencies */
    bool is_own_mirror;
    uint64_t target;
};

struct unfold_read {
    sample read;
};

STAGE_FUNCTION struct unfold_line unfold_locate(const struct stage *stage, uint64_t index)
{
    const struct stage_view *view = &stage->view;
    struct unfold_line line;
    line.target = index * stage->size[2];
    index += stage->load.first_line;
    uint64_t middle = take_digit(&index, stage->size[1]);
    uint64_t outer = take_digit(&index, stage->size[0]);
    uint64_t negated_outer = outer ? stage->size[0] - outer : 0;
    uint64_t negated_middle = middle ? stage->size[1] - middle : 0;
    struct run transform = view_transform(view, index, view->extent[2]);
    line.own =
        view_line(view, transform, load_point(stage, 0, outer), load_point(stage, 1, middle));
    line.mirror = view_line(view, transform, load_point(stage, 0, negated_outer),
                            load_point(stage, 1, negated_middle));
    line.is_own_mirror = negated_outer == outer && negated_middle == middle;
    return line;
}

STAGE_FUNCTION uint32_t unfold_passes(const struct stage *stage)
{
    return 1;
}

STAGE_FUNCTION sample unfold_read_at(const struct stage *stage, struct run run, uint32_t i,
                                     uint32_t dtype)
{
    sample nothing = { { 0, 0 } };
    return run_has(run, i)
               ? sample_read(stage->source, run.start + i * stage->view.stride[2], dtype)
               : nothing;
}

STAGE_FUNCTION element unfold_convert(const struct stage *stage, struct run run, uint32_t i,
                                      uint32_t dtype, sample read)
{
    return run_has(run, i) ? sample_convert(&stage->load, read, dtype) : element_of(0, 0);
}

STAGE_FUNCTION struct unfold_read unfold_fetch(const struct stage *stage,
                                               const struct unfold_line *line, uint32_t i,
                                               uint32_t pass, uint32_t dtype)
{
    bool is_mirrored = i > (uint32_t)(stage->real_length / 2);
    struct unfold_read fetched = { unfold_read_at(
        stage, is_mirrored ? line->mirror : line->own,
        is_mirrored ? (uint32_t)stage->real_length - i : i, dtype) };
    return fetched;
}

STAGE_FUNCTION element unfold_add(const struct stage *stage, const struct unfold_line *line,
                                  uint32_t i, uint32_t pass, uint32_t dtype,
                                  struct unfold_read fetched, element sum)
{
    if (i > (uint32_t)(stage->real_length / 2)) {
        element mirrored = unfold_convert(stage, line->mirror, (uint32_t)stage->real_length - i,
                                          dtype, fetched.read);
        return element_of(mirrored.re, -mirrored.im);
    }
    element own = unfold_convert(stage, line->own, i, dtype, fetched.read);
    if (i != 0 && 2 * (uint64_t)i != stage->real_length)
        return own;
    if (line->is_own_mirror)
        return element_of(own.re, 0);
    element mirrored = unfold_convert(stage, line->mirror, i, dtype,
                                      unfold_read_at(stage, line->mirror, i, dtype));
    return element_of(own.re / 2 + mirrored.re / 2, own.im / 2 - mirrored.im / 2);
}

STAGE_FUNCTION void unfold_put(const struct stage *stage, const struct unfold_line *line,
                               uint32_t i, uint32_t dtype, element value)
{
    element_write(stage->target, line->target + i, dtype, value);
}

#endif
