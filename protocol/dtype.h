/* The types of samples. */
#ifndef PROTOCOL_DTYPE_H
#define PROTOCOL_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

enum part_kind { PART_FLOAT, PART_SIGNED, PART_UNSIGNED };

/* X(ID, name, the kind of a part, the bits of a part, parts), in the order of the public
 * fftd_dtype. Types with parts of under 32 bits are only read, and give single precision. */
/* clang-format off */
#define FOR_EACH_DTYPE(X)                                                                          \
    X(F32,  "f32",  PART_FLOAT,    32, 1)                                                          \
    X(F64,  "f64",  PART_FLOAT,    64, 1)                                                          \
    X(CF32, "cf32", PART_FLOAT,    32, 2)                                                          \
    X(CF64, "cf64", PART_FLOAT,    64, 2)                                                          \
    X(I8,   "i8",   PART_SIGNED,    8, 1)                                                          \
    X(U8,   "u8",   PART_UNSIGNED,  8, 1)                                                          \
    X(I16,  "i16",  PART_SIGNED,   16, 1)                                                          \
    X(U16,  "u16",  PART_UNSIGNED, 16, 1)                                                          \
    X(F16,  "f16",  PART_FLOAT,    16, 1)                                                          \
    X(CI8,  "ci8",  PART_SIGNED,    8, 2)                                                          \
    X(CU8,  "cu8",  PART_UNSIGNED,  8, 2)                                                          \
    X(CI16, "ci16", PART_SIGNED,   16, 2)                                                          \
    X(CU16, "cu16", PART_UNSIGNED, 16, 2)                                                          \
    X(CF16, "cf16", PART_FLOAT,    16, 2)                                                          \
    X(U1,   "u1",   PART_UNSIGNED,  1, 1)                                                          \
    X(I2,   "i2",   PART_SIGNED,    2, 1)                                                          \
    X(U2,   "u2",   PART_UNSIGNED,  2, 1)                                                          \
    X(I4,   "i4",   PART_SIGNED,    4, 1)                                                          \
    X(U4,   "u4",   PART_UNSIGNED,  4, 1)                                                          \
    X(CU1,  "cu1",  PART_UNSIGNED,  1, 2)                                                          \
    X(CI2,  "ci2",  PART_SIGNED,    2, 2)                                                          \
    X(CU2,  "cu2",  PART_UNSIGNED,  2, 2)                                                          \
    X(CI4,  "ci4",  PART_SIGNED,    4, 2)                                                          \
    X(CU4,  "cu4",  PART_UNSIGNED,  4, 2)
/* clang-format on */

#define DTYPE_ENUMERATOR(id, ...) DTYPE_##id,
enum dtype { DTYPE_NONE, FOR_EACH_DTYPE(DTYPE_ENUMERATOR) DTYPE_COUNT };

extern const char *const dtype_names[DTYPE_COUNT];

/* Each takes a valid dtype. */
uint32_t dtype_bits(uint32_t dtype);
uint32_t dtype_alignment(uint32_t dtype); /* that of one part, in bytes */
bool dtype_is_complex(uint32_t dtype);
bool dtype_is_double(uint32_t dtype);
uint32_t dtype_part_bits(uint32_t dtype);
bool dtype_is_packed(uint32_t dtype); /* its parts have under 8 bits */

/* The bytes of `count` packed samples, or of one, rounded up. `count` is at most 2^56. */
uint64_t dtype_array_bytes(uint32_t dtype, uint64_t count);
uint32_t dtype_bytes(uint32_t dtype);

/* The floating-point type with these properties. */
uint32_t dtype_of(bool is_complex, bool is_double);

/* Whether results can have it. */
static inline bool dtype_is_computed(uint32_t dtype)
{
    return dtype == dtype_of(dtype_is_complex(dtype), dtype_is_double(dtype));
}

#endif
