/* Multiply: each transform's spectrum by each template's. */
#ifndef GPU_STAGES_MULTIPLY_H
#define GPU_STAGES_MULTIPLY_H

#include "gpu/stages/element.h"

struct multiply_line {
    const element *signal, *filter;
    element *target;
};

struct multiply_read {
    element signal, filter;
};

STAGE_FUNCTION struct multiply_line multiply_locate(const struct stage *stage, uint64_t index)
{
    uint64_t length = stage->line_length, lines = stage->size[0] * stage->size[1];
    struct multiply_line line;
    line.target = (element *)stage->target + index * length;
    uint64_t within = take_digit(&index, lines);
    uint64_t transform = take_digit(&index, stage->multiply.transforms);
    line.signal = (const element *)stage->source + (transform * lines + within) * length;
    line.filter = (const element *)stage->multiply.templates + (index * lines + within) * length;
    return line;
}

STAGE_FUNCTION uint32_t multiply_passes(const struct stage *stage)
{
    return 1;
}

STAGE_FUNCTION struct multiply_read multiply_fetch(const struct stage *stage,
                                                   const struct multiply_line *line, uint32_t i,
                                                   uint32_t pass, uint32_t dtype)
{
    struct multiply_read fetched = { line->signal[i], line->filter[i] };
    return fetched;
}

/* Each factor apart, since their product could overflow. 0 stays 0. */
STAGE_FUNCTION element whitened(element value)
{
    real magnitude = REAL_MATH(hypot)(value.re, value.im);
    return magnitude == 0 ? value : element_of(value.re / magnitude, value.im / magnitude);
}

STAGE_RARE_FUNCTION element boosted_product(element a, element b, double boost)
{
    double a_re = a.re * boost, a_im = a.im * boost, b_re = b.re * boost, b_im = b.im * boost;
    return element_of((real)(a_re * b_re - a_im * b_im), (real)(a_re * b_im + a_im * b_re));
}

STAGE_FUNCTION element multiply_product(const struct stage_multiply *multiply,
                                        struct multiply_read fetched)
{
    element a = multiply->whitens ? whitened(fetched.signal) : fetched.signal;
    element b = multiply->whitens ? whitened(fetched.filter) : fetched.filter;
    b.im = multiply->conjugates ? -b.im : b.im;
    return multiply->boost != 0 ? boosted_product(a, b, multiply->boost) : element_product(a, b);
}

STAGE_FUNCTION element multiply_add(const struct stage *stage, const struct multiply_line *line,
                                    uint32_t i, uint32_t pass, uint32_t dtype,
                                    struct multiply_read fetched, element sum)
{
    return multiply_product(&stage->multiply, fetched);
}

STAGE_FUNCTION void multiply_put(const struct stage *stage, const struct multiply_line *line,
                                 uint32_t i, uint32_t dtype, element value)
{
    line->target[i] = element_times(value, (real)stage->amplitude);
}

#endif
