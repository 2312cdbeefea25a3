/* Reading the client's samples, in each of their types. */
#ifndef GPU_STAGES_SAMPLE_H
#define GPU_STAGES_SAMPLE_H

#include "gpu/stages/element.h"

/* A sample as it was read: converting it would wait for the read. */
typedef union {
    element floating;
    uint32_t bits;
} sample;

STAGE_FUNCTION bool sample_is_complex(uint32_t dtype)
{
    return dtype == DTYPE_COMPLEX || dtype >= DTYPE_CI8;
}

STAGE_FUNCTION bool sample_is_floating(uint32_t dtype)
{
    return STAGE_DOUBLE || dtype < DTYPE_I8;
}

/* The type of one part, for a type that is not floating. */
STAGE_FUNCTION uint32_t sample_part_dtype(uint32_t dtype)
{
    return dtype >= DTYPE_CI8 ? dtype - (DTYPE_CI8 - DTYPE_I8) : dtype;
}

STAGE_FUNCTION uint32_t sample_part_bits(uint32_t dtype)
{
    return sample_part_dtype(dtype) < DTYPE_I16 ? 8 : 16;
}

STAGE_FUNCTION sample sample_read(const void *array, uint64_t index, uint32_t dtype)
{
    sample read = { { 0, 0 } };
    uint32_t bits = sample_part_bits(dtype) * (sample_is_complex(dtype) ? 2 : 1);
    if (sample_is_floating(dtype))
        read.floating = element_read(array, index, dtype);
    else if (bits == 8)
        read.bits = ((const uint8_t *)array)[index];
    else if (bits == 16)
        read.bits = ((const uint16_t *)array)[index];
    else
        read.bits = ((const uint32_t *)array)[index];
    return read;
}

STAGE_FUNCTION float half_to_float(uint32_t half)
{
    bool is_finite = (half & 0x7c00) != 0x7c00;
    uint32_t bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13 | (is_finite ? 0 : 0x7f800000);
    float unscaled;
    memcpy(&unscaled, &bits, sizeof unscaled);
    /* The difference of the two biases; it puts subnormal numbers right as well. */
    return unscaled * 0x1p112F;
}

STAGE_FUNCTION real sample_part(uint32_t bits, uint32_t dtype)
{
    switch (sample_part_dtype(dtype)) {
    case DTYPE_I8:
        return (real)(int8_t)bits;
    case DTYPE_U8:
        return (real)(uint8_t)bits;
    case DTYPE_I16:
        return (real)(int16_t)bits;
    case DTYPE_U16:
        return (real)(uint16_t)bits;
    default:
        return half_to_float(bits);
    }
}

STAGE_FUNCTION element sample_convert(const struct stage_load *load, sample read, uint32_t dtype)
{
    element raw = sample_is_floating(dtype)
                      ? read.floating
                      : element_of(sample_part(read.bits, dtype),
                                   sample_part(read.bits >> sample_part_bits(dtype), dtype));
    real offset = (real)load->offset, gain = (real)load->gain;
    return element_of((raw.re - offset) * gain,
                      sample_is_complex(dtype) ? (raw.im - offset) * gain : 0);
}

#endif
