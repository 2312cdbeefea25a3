/* Store: from the FFT's array to the client's. It scales, crops and reorders. */
#ifndef GPU_STAGES_STORE_H
#define GPU_STAGES_STORE_H

#include "gpu/stages/element.h"

struct store_line {
    uint64_t source, target;
    real scale;
};

STAGE_FUNCTION struct store_line store_locate(const struct stage *stage, uint64_t index)
{
    const struct stage_view *view = &stage->view;
    struct store_line line;
    line.source = index * stage->size[2];
    line.target = take_digit(&index, view->extent[1]) * view->stride[1];
    line.target += take_digit(&index, view->extent[0]) * view->stride[0];
    line.target += view_transform_start(view, index);
    line.scale = (real)stage->scale;
    return line;
}

STAGE_FUNCTION element store_get(const struct stage *stage, const struct store_line *line,
                                 uint64_t i, uint32_t dtype)
{
    return element_read(stage->source, line->source + i, dtype);
}

STAGE_FUNCTION void store_put(const struct stage *stage, const struct store_line *line, uint64_t i,
                              uint32_t dtype, element value)
{
    element_write(stage->target, line->target + i * stage->view.stride[2], dtype,
                  element_of(value.re * line->scale, value.im * line->scale));
}

#endif
