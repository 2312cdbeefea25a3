#include "protocol/dtype.h"

#include <stddef.h>

const char *const dtype_names[DTYPE_COUNT] = {
    NULL,  "f32", "f64", "cf32", "cf64", "i8",   "u8",   "i16",
    "u16", "f16", "ci8", "cu8",  "ci16", "cu16", "cf16",
};

static const struct {
    uint8_t part_bytes, parts;
} layouts[DTYPE_COUNT] = {
    [DTYPE_F32] = { 4, 1 },  [DTYPE_F64] = { 8, 1 },  [DTYPE_CF32] = { 4, 2 },
    [DTYPE_CF64] = { 8, 2 }, [DTYPE_I8] = { 1, 1 },   [DTYPE_U8] = { 1, 1 },
    [DTYPE_I16] = { 2, 1 },  [DTYPE_U16] = { 2, 1 },  [DTYPE_F16] = { 2, 1 },
    [DTYPE_CI8] = { 1, 2 },  [DTYPE_CU8] = { 1, 2 },  [DTYPE_CI16] = { 2, 2 },
    [DTYPE_CU16] = { 2, 2 }, [DTYPE_CF16] = { 2, 2 },
};

uint32_t dtype_bytes(uint32_t dtype)
{
    return (uint32_t)layouts[dtype].part_bytes * layouts[dtype].parts;
}

uint32_t dtype_alignment(uint32_t dtype)
{
    return layouts[dtype].part_bytes;
}

bool dtype_is_complex(uint32_t dtype)
{
    return layouts[dtype].parts == 2;
}

bool dtype_is_double(uint32_t dtype)
{
    return layouts[dtype].part_bytes == sizeof(double);
}

uint32_t dtype_of(bool is_complex, bool is_double)
{
    if (is_complex)
        return is_double ? DTYPE_CF64 : DTYPE_CF32;
    return is_double ? DTYPE_F64 : DTYPE_F32;
}
