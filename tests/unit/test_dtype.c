/* The kernels' view of the table of types agrees with the protocol's. */
#define STAGE_DOUBLE 0

#include "gpu/stages/sample.h"
#include "protocol/common/macros.h"
#include "tests/unit/unit.h"

UNIT_TEST(sizes_follow_from_bits)
{
    assert_int_equal(dtype_bits(DTYPE_CU8), 16);
    assert_int_equal(dtype_alignment(DTYPE_CU8), 1);
    assert_int_equal(dtype_bytes(DTYPE_CF64), 16);
    assert_int_equal(dtype_alignment(DTYPE_CF64), 8);
    assert_int_equal(dtype_array_bytes(DTYPE_CF64, UINT64_C(1) << 48), UINT64_C(1) << 52);
}

UNIT_TEST(a_kernel_reads_each_narrow_type_at_its_size)
{
    for (uint32_t dtype = 1; dtype < DTYPE_COUNT; dtype++) {
        assert_int_equal(sample_is_complex(dtype), dtype_is_complex(dtype));
        if (!sample_is_floating(dtype))
            assert_int_equal(sample_part_bits(dtype) * (1 + sample_is_complex(dtype)),
                             dtype_bits(dtype));
    }
}

UNIT_TEST(the_same_bits_give_each_types_own_value)
{
    static const struct {
        uint32_t dtype;
        float re, im;
    } cases[] = {
        { DTYPE_I8, -128, 0 },     { DTYPE_CI8, -128, -64 },     { DTYPE_U8, 128, 0 },
        { DTYPE_CU8, 128, 192 },   { DTYPE_I16, -16256, 0 },     { DTYPE_CI16, -16256, 15360 },
        { DTYPE_U16, 49280, 0 },   { DTYPE_CU16, 49280, 15360 }, { DTYPE_F16, -2.25F, 0 },
        { DTYPE_CF16, -2.25F, 1 },
    };
    const struct stage_load plain = { .gain = 1 };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        element value = sample_convert(&plain, (sample){ .bits = 0x3c00c080 }, cases[i].dtype);
        if (value.re != cases[i].re || value.im != cases[i].im)
            fail_msg("%s gives %g, %g", dtype_names[cases[i].dtype], value.re, value.im);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_follow_from_bits),
        cmocka_unit_test(a_kernel_reads_each_narrow_type_at_its_size),
        cmocka_unit_test(the_same_bits_give_each_types_own_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
