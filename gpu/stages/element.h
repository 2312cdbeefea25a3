/* The arithmetic types of the stages, for C and CUDA alike. A file that includes this is compiled
 * twice, with STAGE_DOUBLE as 0 and as 1.
 *
 * A map NAME has NAME_locate() for a line, and for an element NAME_fetch(), NAME_add() for each of
 * its NAME_passes(), and NAME_put(). Fetching only reads, so that a GPU can have many reads under
 * way. A fold has NAME_fold() for a range of an item, NAME_merge() and NAME_finish(). A warp stage
 * has NAME_warp() for an item. */
#ifndef GPU_STAGES_ELEMENT_H
#define GPU_STAGES_ELEMENT_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "gpu/stages/stage.h"

#ifdef __CUDACC__
#define STAGE_FUNCTION static __device__ __forceinline__
#define STAGE_PRAGMA(text) _Pragma(#text)
#define STAGE_UNROLL_BY(count) STAGE_PRAGMA(unroll count)
/* Kept apart, so that the usual path does not pay for its registers. */
#define STAGE_RARE_FUNCTION static __device__ __noinline__
#else
#define STAGE_FUNCTION static inline __attribute__((always_inline))
#define STAGE_UNROLL_BY(count)
#define STAGE_RARE_FUNCTION static __attribute__((noinline, unused))
#endif

#define STAGE_UNROLL STAGE_UNROLL_BY(8)

#if STAGE_DOUBLE
typedef double real;
#define PRECISE(name) name##_double
#define REAL_MATH(name) name
#define REAL_LIMIT(name) DBL_##name
#define DTYPE_REAL DTYPE_F64
#define DTYPE_COMPLEX DTYPE_CF64
#else
typedef float real;
#define PRECISE(name) name##_single
#define REAL_MATH(name) name##f
#define REAL_LIMIT(name) FLT_##name
#define DTYPE_REAL DTYPE_F32
#define DTYPE_COMPLEX DTYPE_CF32
#endif

#define PAIR_OF(type)                                                                              \
    struct __attribute__((aligned(2 * sizeof(type)))) {                                            \
        type re, im;                                                                               \
    }
typedef PAIR_OF(real) element;

STAGE_FUNCTION element element_of(real re, real im)
{
    element value = { re, im };
    return value;
}

STAGE_FUNCTION element element_times(element value, real factor)
{
    return element_of(value.re * factor, value.im * factor);
}

STAGE_FUNCTION element element_product(element a, element b)
{
    return element_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

STAGE_FUNCTION element element_add_product(element sum, element a, element b)
{
    return element_of(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re);
}

/* exp(i pi half_turns) */
STAGE_FUNCTION element element_turned_by(real half_turns)
{
#ifdef __CUDACC__
    real sine, cosine;
    REAL_MATH(sincospi)(half_turns, &sine, &cosine);
#else
    double sine, cosine;
    sincos(M_PI * (double)half_turns, &sine, &cosine);
#endif
    return element_of((real)cosine, (real)sine);
}

/* A view's strides may be negative, and so may the place that they give. */
STAGE_FUNCTION element element_read(const void *array, uint64_t place, uint32_t dtype)
{
    int64_t index = (int64_t)place;
    if (dtype == DTYPE_COMPLEX)
        return ((const element *)array)[index];
    return element_of(((const real *)array)[index], 0);
}

STAGE_FUNCTION void element_write(void *array, uint64_t index, uint32_t dtype, element value)
{
    if (dtype == DTYPE_COMPLEX)
        ((element *)array)[index] = value;
    else
        ((real *)array)[index] = value.re;
}

/* What a store or a reduction takes of an element. Only VALUE_COMPLEX has an imaginary part. */
STAGE_FUNCTION element element_value(element source, uint32_t value)
{
    if (value == VALUE_POWER)
        return element_of(source.re * source.re + source.im * source.im, 0);
    if (value == VALUE_MAGNITUDE)
        return element_of(REAL_MATH(hypot)(source.re, source.im), 0);
    return value == VALUE_REAL ? element_of(source.re, 0) : source;
}

/* Whether no square in it can have overflowed, or lost digits to underflow. */
STAGE_FUNCTION bool power_is_in_range(real power)
{
    return power >= REAL_LIMIT(MIN) / REAL_LIMIT(EPSILON) && power <= REAL_LIMIT(MAX);
}

STAGE_FUNCTION struct partial partial_of(double first, double second)
{
    struct partial partial = { first, second };
    return partial;
}

/* Takes the last digit, in this base, off *index. Division is slow on a GPU, and mostly needless.
 */
STAGE_FUNCTION uint64_t take_digit(uint64_t *index, uint64_t base)
{
    if (base <= 1)
        return 0;
    uint64_t rest = *index < base ? 0 : *index / base, digit = *index - rest * base;
    *index = rest;
    return digit;
}

/* (index + turn) % size, for two numbers below the size. */
STAGE_FUNCTION uint32_t turned(uint64_t index, uint64_t turn, uint64_t size)
{
    uint32_t before_end = (uint32_t)(size - turn);
    return (uint32_t)index + ((uint32_t)index < before_end ? (uint32_t)turn : -before_end);
}

#endif
