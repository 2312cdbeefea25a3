#include "protocol/dtype.h"

const char *const dtype_names[DTYPE_COUNT] = {
    [DTYPE_F32] = "f32",
    [DTYPE_F64] = "f64",
    [DTYPE_CF32] = "cf32",
    [DTYPE_CF64] = "cf64",
};

static const struct {
    uint8_t part_bytes, parts;
} layouts[DTYPE_COUNT] = {
    [DTYPE_F32] = { 4, 1 },
    [DTYPE_F64] = { 8, 1 },
    [DTYPE_CF32] = { 4, 2 },
    [DTYPE_CF64] = { 8, 2 },
};

uint32_t dtype_bytes(uint32_t dtype)
{
    return (uint32_t)layouts[dtype].part_bytes * layouts[dtype].parts;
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
