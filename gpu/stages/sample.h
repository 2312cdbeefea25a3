/* Reading the client's samples, in each of their types. */
#ifndef GPU_STAGES_SAMPLE_H
#define GPU_STAGES_SAMPLE_H

#include "gpu/stages/element.h"

/* A sample as it was read: converting it would wait for the read. A packed one is its byte, and
 * above that the bit at which it starts there. */
typedef union {
    element floating;
    uint32_t bits;
} sample;

/* The types' traits, as sets with a bit for each type. Testing one costs nothing where the type is
 * a constant, and reads no memory where it is not. */
#define DTYPE_IF(id, condition) | (condition) << DTYPE_##id
#define IF_COMPLEX(id, name, kind, bits, parts) DTYPE_IF(id, (parts) == 2)
#define IF_NARROW(id, name, kind, bits, parts) DTYPE_IF(id, (bits) < 32)
#define IF_8_BIT(id, name, kind, bits, parts) DTYPE_IF(id, (bits) == 8)
#define IF_PACKED(id, name, kind, bits, parts) DTYPE_IF(id, (bits) < 8)
#define IF_4_BIT(id, name, kind, bits, parts) DTYPE_IF(id, (bits) == 4)
#define IF_2_BIT(id, name, kind, bits, parts) DTYPE_IF(id, (bits) == 2)
#define IF_SIGNED(id, name, kind, bits, parts) DTYPE_IF(id, (kind) == PART_SIGNED)
#define IF_UNSIGNED(id, name, kind, bits, parts) DTYPE_IF(id, (kind) == PART_UNSIGNED)
enum dtype_set {
    DTYPES_COMPLEX = 0 FOR_EACH_DTYPE(IF_COMPLEX),
    DTYPES_NARROW = 0 FOR_EACH_DTYPE(IF_NARROW),
    DTYPES_8_BIT = 0 FOR_EACH_DTYPE(IF_8_BIT),
    DTYPES_PACKED = 0 FOR_EACH_DTYPE(IF_PACKED),
    DTYPES_4_BIT = 0 FOR_EACH_DTYPE(IF_4_BIT),
    DTYPES_2_BIT = 0 FOR_EACH_DTYPE(IF_2_BIT),
    DTYPES_SIGNED = 0 FOR_EACH_DTYPE(IF_SIGNED),
    DTYPES_UNSIGNED = 0 FOR_EACH_DTYPE(IF_UNSIGNED),
};

STAGE_FUNCTION bool dtype_is_in(uint32_t dtype, enum dtype_set set)
{
    return (uint32_t)set >> dtype & 1;
}

STAGE_FUNCTION bool sample_is_complex(uint32_t dtype)
{
    return dtype_is_in(dtype, DTYPES_COMPLEX);
}

STAGE_FUNCTION bool sample_is_floating(uint32_t dtype)
{
    return STAGE_DOUBLE || !dtype_is_in(dtype, DTYPES_NARROW);
}

/* For a narrow type. */
STAGE_FUNCTION uint32_t sample_part_bits(uint32_t dtype)
{
    if (dtype_is_in(dtype, DTYPES_PACKED))
        return dtype_is_in(dtype, DTYPES_4_BIT) ? 4 : dtype_is_in(dtype, DTYPES_2_BIT) ? 2 : 1;
    return dtype_is_in(dtype, DTYPES_8_BIT) ? 8 : 16;
}

STAGE_FUNCTION sample sample_read(const void *array, uint64_t index, uint32_t dtype)
{
    sample read = { { 0, 0 } };
    uint32_t bits = sample_part_bits(dtype) * (sample_is_complex(dtype) ? 2 : 1);
    if (sample_is_floating(dtype))
        read.floating = element_read(array, index, dtype);
    else if (bits == 8)
        read.bits = ((const uint8_t *)array)[(int64_t)index];
    else if (bits < 8)
        read.bits = ((const uint8_t *)array)[index * bits / 8] | (uint32_t)(index * bits % 8) << 8;
    else if (bits == 16)
        read.bits = ((const uint16_t *)array)[(int64_t)index];
    else
        read.bits = ((const uint32_t *)array)[(int64_t)index];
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

STAGE_FUNCTION real sample_packed_part(const struct stage_load *load, uint32_t read, uint32_t part,
                                       uint32_t dtype)
{
    uint32_t width = sample_part_bits(dtype), start = (read >> 8) + part * width;
    uint32_t code = read >> (load->is_msb_first ? 8 - width - start : start) & ((1U << width) - 1);
    if (load->has_levels)
        return load->levels[code];
    uint32_t sign = dtype_is_in(dtype, DTYPES_SIGNED) ? 1U << (width - 1) : 0;
    return (real)((int32_t)(code ^ sign) - (int32_t)sign);
}

STAGE_FUNCTION real sample_part(uint32_t bits, uint32_t dtype)
{
    bool is_byte = sample_part_bits(dtype) == 8;
    if (dtype_is_in(dtype, DTYPES_SIGNED))
        return is_byte ? (real)(int8_t)bits : (real)(int16_t)bits;
    if (dtype_is_in(dtype, DTYPES_UNSIGNED))
        return is_byte ? (real)(uint8_t)bits : (real)(uint16_t)bits;
    return half_to_float(bits);
}

STAGE_FUNCTION element sample_convert(const struct stage_load *load, sample read, uint32_t dtype)
{
    element raw = read.floating;
    if (!STAGE_DOUBLE && dtype_is_in(dtype, DTYPES_PACKED))
        raw = element_of(sample_packed_part(load, read.bits, 0, dtype),
                         sample_packed_part(load, read.bits, sample_is_complex(dtype), dtype));
    else if (!sample_is_floating(dtype))
        raw = element_of(sample_part(read.bits, dtype),
                         sample_part(read.bits >> sample_part_bits(dtype), dtype));
    real offset = (real)load->offset, gain = (real)load->gain;
    return element_of((raw.re - offset) * gain,
                      sample_is_complex(dtype) ? (raw.im - offset) * gain : 0);
}

#endif
