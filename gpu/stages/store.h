/* Store: from the FFT's array, or a reduction's, to the client's. It takes the form, scales, takes
 * dB, shifts, crops and reorders. */
#ifndef GPU_STAGES_STORE_H
#define GPU_STAGES_STORE_H

#include "gpu/stages/view.h"

struct store_line {
    uint64_t source;
    struct run target;
};

struct store_read {
    element value;
};

/* Where a line of the result starts in the source. */
STAGE_FUNCTION uint64_t store_source(const struct stage *stage, uint64_t transform, uint64_t outer,
                                     uint64_t middle)
{
    const uint64_t *first = stage->store.first, *size = stage->size;
    return ((transform * size[0] + turned(outer, first[0], size[0])) * size[1] +
            turned(middle, first[1], size[1])) *
           size[2];
}

STAGE_FUNCTION element store_read_at(const struct stage *stage, uint64_t source, uint32_t i,
                                     uint32_t dtype)
{
    return element_read(stage->source, source + turned(i, stage->store.first[2], stage->size[2]),
                        dtype);
}

/* For a power or a factor that is out of range. The root of a power always fits. */
STAGE_RARE_FUNCTION element store_finish_extreme(const struct stage_store *store, uint32_t value,
                                                 element read, double weight)
{
    double re = read.re, im = value == VALUE_REAL ? 0 : read.im, factor = store->factor * weight;
    if (value == VALUE_COMPLEX || value == VALUE_REAL)
        return element_of((real)(re * factor), (real)(im * factor));
    double root = hypot(re, im);
    if (value == VALUE_MAGNITUDE)
        return element_of((real)(root * factor), 0);
    if (store->takes_db)
        return element_of((real)(20 * (log10(root) + log10(store->root_factor * sqrt(weight)))), 0);
    root *= store->root_factor;
    return element_of((real)copysign(root * root * weight, store->factor), 0);
}

STAGE_FUNCTION element store_finish(const struct stage *stage, uint32_t i, uint32_t value,
                                    element read)
{
    const struct stage_store *store = &stage->store;
    uint32_t bin = i + (uint32_t)store->first[2];
    bool is_doubled =
        store->doubling != 0 && bin > 0 && bin < (uint32_t)((stage->real_length + 1) / 2);
    real weight = is_doubled ? (real)store->doubling : 1;
    element taken = element_value(read, value);
    element scaled = element_times(taken, (real)store->factor * weight);
    bool is_out_of_range =
        value == VALUE_POWER && (read.re != 0 || read.im != 0) &&
        !(power_is_in_range(taken.re) && (!store->takes_db || power_is_in_range(scaled.re)));
    if (store->is_extreme || is_out_of_range)
        return store_finish_extreme(store, value, read, weight);
    return value == VALUE_POWER && store->takes_db ? element_of(10 * REAL_MATH(log10)(scaled.re), 0)
                                                   : scaled;
}

STAGE_FUNCTION struct store_line store_locate(const struct stage *stage, uint64_t index)
{
    const struct stage_view *view = &stage->view;
    uint64_t middle = take_digit(&index, view->extent[1]);
    uint64_t outer = take_digit(&index, view->extent[0]);
    struct store_line line = { store_source(stage, index, outer, middle),
                               view_line(view, view_transform(view, index, view->extent[2]), outer,
                                         middle) };
    return line;
}

STAGE_FUNCTION uint32_t store_passes(const struct stage *stage)
{
    return 1;
}

STAGE_FUNCTION struct store_read store_fetch(const struct stage *stage,
                                             const struct store_line *line, uint32_t i,
                                             uint32_t pass, uint32_t dtype)
{
    struct store_read fetched = { store_read_at(stage, line->source, i, dtype) };
    return fetched;
}

STAGE_FUNCTION element store_add(const struct stage *stage, const struct store_line *line,
                                 uint32_t i, uint32_t pass, uint32_t dtype,
                                 struct store_read fetched, element sum)
{
    return fetched.value;
}

STAGE_FUNCTION void store_put(const struct stage *stage, const struct store_line *line, uint32_t i,
                              uint32_t dtype, element read)
{
    uint32_t value = dtype == DTYPE_COMPLEX ? (uint32_t)VALUE_COMPLEX : stage->value;
    if (i < line->target.count)
        element_write(stage->target, line->target.start + i * stage->view.stride[2], dtype,
                      store_finish(stage, i, value, read));
}

#endif
