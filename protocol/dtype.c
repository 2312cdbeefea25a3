#include "protocol/dtype.h"

#include <limits.h>

#include "protocol/common/sizes.h"

#define NAME(id, name, ...) [DTYPE_##id] = (name),
const char *const dtype_names[DTYPE_COUNT] = { FOR_EACH_DTYPE(NAME) };

#define TRAITS(id, name, kind, bits, parts) [DTYPE_##id] = { (bits), (parts) },
static const struct {
    uint8_t part_bits, parts;
} traits[DTYPE_COUNT] = { FOR_EACH_DTYPE(TRAITS) };

uint32_t dtype_bits(uint32_t dtype)
{
    return (uint32_t)traits[dtype].part_bits * traits[dtype].parts;
}

uint32_t dtype_alignment(uint32_t dtype)
{
    return (uint32_t)divide_up(traits[dtype].part_bits, CHAR_BIT);
}

bool dtype_is_complex(uint32_t dtype)
{
    return traits[dtype].parts == 2;
}

bool dtype_is_double(uint32_t dtype)
{
    return traits[dtype].part_bits == sizeof(double) * CHAR_BIT;
}

uint32_t dtype_part_bits(uint32_t dtype)
{
    return traits[dtype].part_bits;
}

bool dtype_is_packed(uint32_t dtype)
{
    return traits[dtype].part_bits < CHAR_BIT;
}

uint64_t dtype_array_bytes(uint32_t dtype, uint64_t count)
{
    return divide_up(count * dtype_bits(dtype), CHAR_BIT);
}

uint32_t dtype_bytes(uint32_t dtype)
{
    return (uint32_t)dtype_array_bytes(dtype, 1);
}

uint32_t dtype_of(bool is_complex, bool is_double)
{
    if (is_complex)
        return is_double ? DTYPE_CF64 : DTYPE_CF32;
    return is_double ? DTYPE_F64 : DTYPE_F32;
}
