/* Load: from the client's array to the FFT's. It reorders, pads, crops and widens to complex. */
#ifndef GPU_STAGES_LOAD_H
#define GPU_STAGES_LOAD_H

#include "gpu/stages/element.h"

/* A line of the client's array. Padding has no length. */
struct load_run {
    uint64_t start, length;
};

struct load_line {
    struct load_run own, mirror; /* the mirror holds the negated frequencies */
    bool is_own_mirror;
    uint64_t target;
};

STAGE_FUNCTION struct load_run load_run_at(const struct stage_view *view, uint64_t start,
                                           uint64_t outer, uint64_t middle)
{
    struct load_run run = { start + outer * view->stride[0] + middle * view->stride[1],
                            outer < view->extent[0] && middle < view->extent[1] ? view->extent[2]
                                                                                : 0 };
    return run;
}

STAGE_FUNCTION struct load_line load_locate(const struct stage *stage, uint64_t index)
{
    struct load_line line;
    line.target = index * stage->size[2];
    uint64_t middle = take_digit(&index, stage->size[1]);
    uint64_t outer = take_digit(&index, stage->size[0]);
    uint64_t start = view_transform_start(&stage->view, index);
    uint64_t negated_outer = outer ? stage->size[0] - outer : 0;
    uint64_t negated_middle = middle ? stage->size[1] - middle : 0;
    line.own = load_run_at(&stage->view, start, outer, middle);
    line.mirror = load_run_at(&stage->view, start, negated_outer, negated_middle);
    line.is_own_mirror = negated_outer == outer && negated_middle == middle;
    return line;
}

STAGE_FUNCTION element load_sample(const struct stage *stage, struct load_run run, uint64_t i,
                                   uint32_t dtype)
{
    if (i >= run.length)
        return element_of(0, 0);
    return element_read(stage->source, run.start + i * stage->view.stride[2], dtype);
}

/* SciPy ignores the part of the DC and Nyquist planes that is not Hermitian, and cuFFT does not at
 * some sizes, so that part is removed here. */
STAGE_FUNCTION element load_hermitian(const struct stage *stage, const struct load_line *line,
                                      uint64_t i, uint32_t dtype)
{
    if (2 * i > stage->real_length) {
        element mirrored = load_sample(stage, line->mirror, stage->real_length - i, dtype);
        return element_of(mirrored.re, -mirrored.im);
    }
    element own = load_sample(stage, line->own, i, dtype);
    if (i != 0 && 2 * i != stage->real_length)
        return own;
    if (line->is_own_mirror)
        return element_of(own.re, 0);
    element mirrored = load_sample(stage, line->mirror, i, dtype);
    return element_of(own.re / 2 + mirrored.re / 2, own.im / 2 - mirrored.im / 2);
}

STAGE_FUNCTION element load_get(const struct stage *stage, const struct load_line *line, uint64_t i,
                                uint32_t dtype)
{
    if (stage->real_length)
        return load_hermitian(stage, line, i, dtype);
    return load_sample(stage, line->own, i, dtype);
}

STAGE_FUNCTION void load_put(const struct stage *stage, const struct load_line *line, uint64_t i,
                             uint32_t dtype, element value)
{
    element_write(stage->target, line->target + i, dtype, value);
}

#endif
