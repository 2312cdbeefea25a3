/* The value of each kind of term, as NumPy has it. A real value's imaginary part is 0. */
#ifndef GPU_STAGES_TERM_VALUES_H
#define GPU_STAGES_TERM_VALUES_H

#include "gpu/stages/element.h"
#include "protocol/terms.h"

/* Inlining these for each element of a vector would take registers from the common terms. */
#ifdef __CUDACC__
#define TERM_RARE_FUNCTION static __device__ __noinline__
#else
#define TERM_RARE_FUNCTION static inline
#endif

/* By Smith's method, which squares nothing that could overflow. */
STAGE_FUNCTION element complex_quotient(element a, element b)
{
    if (b.re == 0 && b.im == 0)
        return element_of(a.re / REAL_MATH(fabs)(b.re), a.im / REAL_MATH(fabs)(b.re));
    if (REAL_MATH(fabs)(b.re) < REAL_MATH(fabs)(b.im)) {
        a = element_of(a.im, -a.re);
        b = element_of(b.im, -b.re);
    }
    real ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    return element_of((a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor);
}

/* The larger part comes from a sum, and the other from it, so that nothing cancels. */
STAGE_FUNCTION element complex_root(element z)
{
    if (isinf(z.im))
        return element_of((real)INFINITY, z.im);
    real large = REAL_MATH(sqrt)(REAL_MATH(fabs)(z.re) / 2 + REAL_MATH(hypot)(z.re / 2, z.im / 2));
    real small = large == 0 ? 0 : REAL_MATH(fabs)(z.im) / (2 * large);
    return z.re >= 0 ? element_of(large, REAL_MATH(copysign)(small, z.im))
                     : element_of(small, REAL_MATH(copysign)(large, z.im));
}

TERM_RARE_FUNCTION element slow_complex_term(uint32_t code, element a, element b)
{
    if (code == TERM_DIVIDE)
        return complex_quotient(a, b);
    if (code == TERM_SQRT)
        return complex_root(a);
    if (code == TERM_EXP) {
        real size = REAL_MATH(exp)(a.re);
        return element_of(size * REAL_MATH(cos)(a.im),
                          a.im == 0 ? a.im : size * REAL_MATH(sin)(a.im));
    }
    real size = code == TERM_ANGLE ? 0 : REAL_MATH(hypot)(a.re, a.im);
    if (code == TERM_ABS)
        return element_of(size, 0);
    real angle = REAL_MATH(atan2)(a.im, a.re);
    return code == TERM_ANGLE ? element_of(angle, 0) : element_of(REAL_MATH(log)(size), angle);
}

TERM_RARE_FUNCTION real slow_real_term(uint32_t code, real a)
{
    if (code == TERM_ANGLE)
        return isnan(a) ? a : signbit(a) ? (real)M_PI : 0;
    if (code == TERM_SQRT)
        return REAL_MATH(sqrt)(a);
    return code == TERM_EXP ? REAL_MATH(exp)(a) : REAL_MATH(log)(a);
}

STAGE_FUNCTION element truth_value(bool is_true)
{
    return element_of(is_true ? (real)1 : (real)0, 0);
}

/* `b` is the second argument. The machine itself does TERM_LOAD and TERM_WHERE. */
STAGE_FUNCTION element term_value(uint32_t code, bool is_complex, element a, element b)
{
    switch (code) {
    case TERM_LESS_EQUAL:
        return truth_value(a.re <= b.re);
    case TERM_GREATER_EQUAL:
        return truth_value(a.re >= b.re);
    case TERM_LESS:
        return truth_value(a.re < b.re);
    case TERM_GREATER:
        return truth_value(a.re > b.re);
    case TERM_EQUAL:
    case TERM_UNEQUAL:
        return truth_value((a.re == b.re && (!is_complex || a.im == b.im)) == (code == TERM_EQUAL));
    case TERM_ADD:
        return element_of(a.re + b.re, is_complex ? a.im + b.im : 0);
    case TERM_SUBTRACT:
        return element_of(a.re - b.re, is_complex ? a.im - b.im : 0);
    case TERM_MULTIPLY:
        return is_complex ? element_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
                          : element_of(a.re * b.re, 0);
    case TERM_NEGATE:
        return element_of(-a.re, is_complex ? -a.im : 0);
    case TERM_CONJ:
        return element_of(a.re, is_complex ? -a.im : 0);
    case TERM_REAL:
        return element_of(a.re, 0);
    case TERM_IMAG:
        return element_of(is_complex ? a.im : 0, 0);
    case TERM_MINIMUM:
        return element_of(a.re <= b.re || isnan(a.re) ? a.re : b.re, 0);
    case TERM_MAXIMUM:
        return element_of(a.re >= b.re || isnan(a.re) ? a.re : b.re, 0);
    default:
        break;
    }
    if (is_complex)
        return slow_complex_term(code, a, b);
    if (code == TERM_DIVIDE)
        return element_of(a.re / b.re, 0);
    return element_of(code == TERM_ABS ? REAL_MATH(fabs)(a.re) : slow_real_term(code, a.re), 0);
}

#endif
