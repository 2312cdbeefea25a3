/* The types of samples. */
#ifndef PROTOCOL_DTYPE_H
#define PROTOCOL_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

/* The values are those of the public fftd_dtype. Those after the first four are only read, and give
 * single precision. */
enum dtype {
    DTYPE_F32 = 1,
    DTYPE_F64,
    DTYPE_CF32,
    DTYPE_CF64,
    DTYPE_I8,
    DTYPE_U8,
    DTYPE_I16,
    DTYPE_U16,
    DTYPE_F16,
    DTYPE_CI8,
    DTYPE_CU8,
    DTYPE_CI16,
    DTYPE_CU16,
    DTYPE_CF16,
    DTYPE_COUNT
};

extern const char *const dtype_names[DTYPE_COUNT];

/* Each takes a valid dtype. */
uint32_t dtype_bytes(uint32_t dtype);
uint32_t dtype_alignment(uint32_t dtype); /* that of one part */
bool dtype_is_complex(uint32_t dtype);
bool dtype_is_double(uint32_t dtype);

/* The floating-point type with these properties. */
uint32_t dtype_of(bool is_complex, bool is_double);

#endif
