#include "protocol/common/macros.h"
#include "protocol/frame.h"
#include "protocol/spec_codec.h"
#include "protocol/spec_text.h"
#include "tests/unit/unit.h"

static const struct spec example = {
    .transform = TRANSFORM_RFFT,
    .dtype = DTYPE_F64,
    .norm = NORM_ORTHO,
    .rank = 3,
    .shape = { 0, 8, 70000 },
    .axis_count = 2,
    .axes = { 2, 1 },
    .length_count = 2,
    .lengths = { 16, 5 },
};

static struct spec spec;
static struct layout layout;
static struct fault fault;

static void assert_is_example(void)
{
    assert_true(spec.transform == example.transform && spec.dtype == example.dtype &&
                spec.norm == example.norm);
    assert_true(spec.rank == example.rank && spec.axis_count == example.axis_count &&
                spec.length_count == example.length_count);
    assert_memory_equal(spec.shape, example.shape, sizeof spec.shape);
    assert_memory_equal(spec.axes, example.axes, sizeof spec.axes);
    assert_memory_equal(spec.lengths, example.lengths, sizeof spec.lengths);
}

UNIT_TEST(a_spec_survives_the_wire)
{
    struct writer writer = { 0 };
    writer_begin_frame(&writer, NULL);
    spec_encode(&example, &writer);
    assert_true(writer_end_frame(&writer));

    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    struct frame frame;
    assert_int_equal(frame_decode(writer.data + FRAME_PREFIX_BYTES,
                                  writer.size - FRAME_PREFIX_BYTES, zone, &frame, &fault),
                     0);
    assert_int_equal(spec_decode(frame_find(&frame.map, "spec"), &spec, &layout, &fault), 0);
    assert_is_example();
    msgpack_zone_free(zone);
    writer_release(&writer);
}

UNIT_TEST(text_is_read_as_people_write_it)
{
    static const char *const texts[] = {
        "rfft f64 0x8x70000 axes=2,1 lengths=16,5 norm=ortho",
        "  RFFT\tF64  0 X 8 x 70000  norm = Ortho axes = -1, -2 lengths=16x5 ",
        "shape=0,8,70000 dtype=f64 transform=rfft axes=2,1 lengths=16,5 norm=ortho",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (spec_parse(texts[i], &spec, &layout, &fault))
            fail_msg("%s: %s", texts[i], fault.message);
        assert_is_example();
    }
}

UNIT_TEST(bad_text_names_its_cause)
{
    static const struct {
        const char *text, *words;
    } cases[] = {
        { "", "transform: missing" },
        { "fft cf32", "shape: missing" },
        { "dht f32 8", "\"dht\" is not one of fft, ifft, rfft, irfft" },
        { "fft 32 8", "dtype: must be a string" },
        { "fft cf32 8x", "shape" },
        { "fft cf32 -8", "shape" },
        { "fft cf32 8k", "shape" },
        { "fft cf32 99999999999999999999", "shape" },
        { "fft cf32 1x1x1x1x1x1x1x1x1", "shape: has 9 entries" },
        { "fft cf32 8 ortho", "expected KEY=VALUE" },
        { "fft cf32 8 axis=0", "axis: unknown key" },
        { "fft cf32 8 axes=4294967296", "axes" },
        { "fft cf32 8 lengths=0", "lengths" },
        { "fft cf32 8 axes=0 lengths=8 norm=ortho norm=ortho norm=ortho", "norm: repeated key" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fault(spec_parse(cases[i].text, &spec, &layout, &fault), &fault, FAULT_INVALID,
                     cases[i].words);
}

UNIT_TEST(text_of_any_length_is_safe)
{
    char text[SPEC_TEXT_BYTES + 100] = "fft cf32 1";
    for (size_t length = strlen(text); length + 1 < sizeof text; length++) {
        text[length] = 'x';
        assert_fault(spec_parse(text, &spec, &layout, &fault), &fault, FAULT_INVALID,
                     length < 1023 ? "shape" : "longer than 1023");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spec_survives_the_wire),
        cmocka_unit_test(text_is_read_as_people_write_it),
        cmocka_unit_test(bad_text_names_its_cause),
        cmocka_unit_test(text_of_any_length_is_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
