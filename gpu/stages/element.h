/* The arithmetic types of the stages, for C and CUDA alike. A file that includes this is compiled
 * twice, with STAGE_DOUBLE as 0 and as 1. */
#ifndef GPU_STAGES_ELEMENT_H
#define GPU_STAGES_ELEMENT_H

#include "gpu/stages/stage.h"

#ifdef __CUDACC__
#define STAGE_FUNCTION static __device__ __forceinline__
#else
#define STAGE_FUNCTION static inline __attribute__((always_inline))
#endif

#if STAGE_DOUBLE
typedef double real;
#define PRECISE(name) name##_double
#define DTYPE_REAL DTYPE_F64
#define DTYPE_COMPLEX DTYPE_CF64
#else
typedef float real;
#define PRECISE(name) name##_single
#define DTYPE_REAL DTYPE_F32
#define DTYPE_COMPLEX DTYPE_CF32
#endif

typedef struct __attribute__((aligned(2 * sizeof(real)))) {
    real re, im;
} element;

/* Each pairing of a source and a target is compiled apart, so that no type is tested per element.
 */
#define FOR_EACH_LOAD(apply)                                                                       \
    apply(DTYPE_REAL, DTYPE_REAL) apply(DTYPE_REAL, DTYPE_COMPLEX)                                 \
        apply(DTYPE_COMPLEX, DTYPE_COMPLEX)
#define FOR_EACH_STORE(apply)                                                                      \
    apply(DTYPE_REAL, DTYPE_REAL) apply(DTYPE_COMPLEX, DTYPE_REAL)                                 \
        apply(DTYPE_COMPLEX, DTYPE_COMPLEX)

STAGE_FUNCTION element element_of(real re, real im)
{
    element value = { re, im };
    return value;
}

STAGE_FUNCTION element element_read(const void *array, uint64_t index, uint32_t dtype)
{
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

/* Takes the last digit, in this base, off *index. Division is slow on a GPU, and mostly needless.
 */
STAGE_FUNCTION uint64_t take_digit(uint64_t *index, uint64_t base)
{
    if (base == 1)
        return 0;
    uint64_t rest = *index / base, digit = *index - rest * base;
    *index = rest;
    return digit;
}

STAGE_FUNCTION uint64_t view_transform_start(const struct stage_view *view, uint64_t transform)
{
    uint64_t start = 0;
    for (uint32_t dim = STAGE_BATCH_DIMS - 1; dim > 0; dim--)
        if (dim < view->batch_rank)
            start += take_digit(&transform, view->batch_extent[dim]) * view->batch_stride[dim];
    return start + transform * view->batch_stride[0];
}

#endif
