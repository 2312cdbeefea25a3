/* An array of samples as its parts, one after another: a real sample has one, a complex one two.
 * `dtype` is FFTD_F32, FFTD_F64, FFTD_CF32 or FFTD_CF64. */
#ifndef FFTCTL_PARTS_H
#define FFTCTL_PARTS_H

#include <fftd.h>

static inline size_t parts_bytes_each(uint32_t dtype)
{
    return dtype == FFTD_F64 || dtype == FFTD_CF64 ? sizeof(double) : sizeof(float);
}

static inline size_t parts_per_sample(uint32_t dtype)
{
    return dtype == FFTD_CF32 || dtype == FFTD_CF64 ? 2 : 1;
}

static inline size_t parts_sample_bytes(uint32_t dtype)
{
    return parts_per_sample(dtype) * parts_bytes_each(dtype);
}

static inline double parts_get(uint32_t dtype, const void *array, uint64_t part)
{
    if (parts_bytes_each(dtype) == sizeof(double))
        return ((const double *)array)[part];
    return ((const float *)array)[part];
}

static inline void parts_set(uint32_t dtype, void *array, uint64_t part, double value)
{
    if (parts_bytes_each(dtype) == sizeof(double))
        ((double *)array)[part] = value;
    else
        ((float *)array)[part] = (float)value;
}

#endif
