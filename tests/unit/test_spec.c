#include "protocol/common/macros.h"
#include "protocol/spec_text.h"
#include "tests/unit/unit.h"

static struct spec spec;
static struct layout layout;
static struct fault fault;

static void parse(const char *text)
{
    if (spec_parse(text, &spec, &layout, &fault))
        fail_msg("%s: %s", text, fault.message);
}

UNIT_TEST(results_have_scipys_type_and_shape)
{
    static const struct {
        const char *text;
        struct layout layout;
    } cases[] = {
        { "fft cf32 8x16", { 1024, 1024, DTYPE_CF32, 2, { 8, 16 }, 0 } },
        { "ifft f64 5 lengths=3", { 40, 48, DTYPE_CF64, 1, { 3 }, 0 } },
        { "rfft f32 2x7", { 56, 64, DTYPE_CF32, 2, { 2, 4 }, 0 } },
        { "rfft f32 6x4 axes=1,0", { 96, 128, DTYPE_CF32, 2, { 4, 4 }, 0 } },
        { "irfft cf64 3x5 axes=-2,-1", { 240, 192, DTYPE_F64, 2, { 3, 8 }, 0 } },
        { "irfft f32 1 lengths=9", { 4, 36, DTYPE_F32, 1, { 9 }, 0 } },
        { "fft cf32 0x4", { 0, 0, DTYPE_CF32, 2, { 0, 4 }, 0 } },
        { "fft cf32 2x0 lengths=4", { 0, 64, DTYPE_CF32, 2, { 2, 4 }, 0 } },
        { "fft cf64 65536x65536", { 1ULL << 36, 1ULL << 36, DTYPE_CF64, 2, { 65536, 65536 }, 0 } },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse(cases[i].text);
        assert_memory_equal(&layout, &cases[i].layout, offsetof(struct layout, time_dim));
        assert_int_equal(spec_resolve(&spec, &layout, &fault), 0);
        assert_memory_equal(&layout, &cases[i].layout, offsetof(struct layout, time_dim));
    }
}

UNIT_TEST(impossible_specs_name_their_field)
{
    static const struct {
        const char *text, *words;
        int code;
    } cases[] = {
        { "rfft cf32 8", "dtype", FAULT_INVALID },
        { "fft cf32 8x8 axes=2", "axes: 2 is out of range", FAULT_INVALID },
        { "fft cf32 8x8 axes=-3", "axes: -3 is out of range", FAULT_INVALID },
        { "fft cf32 8x8 axes=0,-2", "repeated", FAULT_INVALID },
        { "fft cf32 8x8 axes=0,1 lengths=4", "lengths", FAULT_INVALID },
        { "dct cf32 8", "dtype: dct takes real", FAULT_INVALID },
        { "dct f32 8 type=0", "type", FAULT_INVALID },
        { "dct f32 8 type=4294967298", "type: must be", FAULT_INVALID },
        { "fft f32 8 type=2", "type: is for dct", FAULT_INVALID },
        { "rfft f32 8 orthogonalize=no", "orthogonalize: is for dct", FAULT_INVALID },
        { "idct f32 1x8 axes=1,0 type=1", "axis 0 has one", FAULT_INVALID },
        { "dst f32 1073741825 type=1", "2^30", FAULT_TOO_LARGE },
        { "dst f32 8 fftshift", "fftshift: a DCT or DST", FAULT_INVALID },
        { "idst f32 8 ifftshift", "ifftshift: a DCT or DST", FAULT_INVALID },
        { "dct f32 8 norm=density", "for fft and rfft", FAULT_INVALID },
        { "dct f32 8 form=power one_sided", "one_sided", FAULT_INVALID },
        { "fft cf32 8x0", "shape", FAULT_INVALID },
        { "irfft cf32 1", "shape", FAULT_INVALID },
        { "fft cf32 281474976710657", "shape", FAULT_TOO_LARGE },
        { "fft cf32 0x4294967296x4294967296", "shape", FAULT_TOO_LARGE },
        { "fft cf32 4x1 lengths=4611686018427387904", "lengths", FAULT_TOO_LARGE },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fault(spec_parse(cases[i].text, &spec, &layout, &fault), &fault, cases[i].code,
                     cases[i].words);
}

UNIT_TEST(a_struct_may_hold_any_values)
{
    const struct {
        uint32_t *member, value;
        const char *name;
    } cases[] = {
        { &spec.transform, 0, "transform" },
        { &spec.transform, TRANSFORM_COUNT, "transform" },
        { &spec.dtype, DTYPE_COUNT, "dtype" },
        { &spec.norm, NORM_COUNT, "norm" },
        { &spec.rank, 0, "rank" },
        { &spec.rank, SPEC_MAX_RANK + 1, "rank" },
        { &spec.axis_count, UINT32_MAX, "axis_count" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse("fft cf32 8");
        *cases[i].member = cases[i].value;
        assert_fault(spec_resolve(&spec, &layout, &fault), &fault, FAULT_INVALID, cases[i].name);
    }
}

UNIT_TEST(rows_change_only_a_batch_axis)
{
    parse("irfft cf32 1x5 lengths=9");
    assert_int_equal(spec_set_rows(&spec, 10, &layout, &fault), 0);
    assert_int_equal(layout.output_bytes, 360);
    assert_fault(spec_set_rows(&spec, UINT64_MAX, &layout, &fault), &fault, FAULT_TOO_LARGE, "");
    parse("fft cf32 4x4 axes=1,0");
    assert_fault(spec_set_rows(&spec, 10, &layout, &fault), &fault, FAULT_INVALID, "rows");
}

UNIT_TEST(ranges_are_apart_or_exactly_in_place)
{
    static const struct {
        const char *text;
        uintptr_t input, output;
        bool allowed;
    } cases[] = {
        { "fft cf32 8", 0, 0, true },
        { "fft cf32 8", 0, 64, true },
        { "fft cf32 8", 64, 0, true },
        { "fft cf32 8", 0, 63, false },
        { "fft cf32 8", 63, 0, false },
        { "fft f32 8", 0, 0, false },
        { "irfft f32 2", 0, 0, false },
        { "fft cf32 2x4 axes=0,1 lengths=4,2", 0, 0, false },
        { "fft cf32 0 lengths=8", 8, 0, true },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse(cases[i].text);
        int code = spec_check_overlap(&spec, &layout, cases[i].input, cases[i].output, &fault);
        assert_int_equal(code, cases[i].allowed ? 0 : FAULT_INVALID);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_have_scipys_type_and_shape),
        cmocka_unit_test(impossible_specs_name_their_field),
        cmocka_unit_test(a_struct_may_hold_any_values),
        cmocka_unit_test(rows_change_only_a_batch_axis),
        cmocka_unit_test(ranges_are_apart_or_exactly_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
