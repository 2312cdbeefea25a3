#include "protocol/frame.h"
#include "protocol/writer.h"
#include "tests/unit/unit.h"

UNIT_TEST(values_and_containers_are_msgpack)
{
    static const char wanted[] = "\60\0\0\0\336\0\4"
                                 "\242id\7"
                                 "\241a\334\0\2\1\315\1\0"
                                 "\241m\336\0\3\241i\377\241b\303\241t\242hi"
                                 "\246double\313\77\370\0\0\0\0\0\0";
    struct writer writer = { 0 };
    writer_begin_frame(&writer, &(uint64_t){ 7 });
    writer_u64s(&writer, "a", (uint64_t[]){ 1, 256 }, 2);
    writer_begin_map(&writer, "m");
    writer_i64(&writer, "i", -1);
    writer_bool(&writer, "b", true);
    writer_text(&writer, "t", "hi");
    writer_end(&writer);
    writer_double(&writer, "double", 1.5);
    assert_true(writer_end_frame(&writer));
    assert_int_equal(writer.size, sizeof wanted - 1);
    assert_memory_equal(writer.data, wanted, writer.size);
    writer_release(&writer);
    assert_null(writer.data);
}

static bool write_zeros(struct writer *writer, size_t count)
{
    writer_begin_frame(writer, NULL);
    writer_begin_array(writer, "z");
    for (size_t i = 0; i < count; i++)
        writer_u64(writer, NULL, 0);
    writer_end(writer);
    return writer_end_frame(writer);
}

UNIT_TEST(a_frame_that_is_too_long_is_left_out)
{
    const size_t overhead = 8, longest = FRAME_PREFIX_BYTES + FRAME_MAX_MAP_BYTES;
    struct writer writer = { 0 };
    assert_true(write_zeros(&writer, FRAME_MAX_MAP_BYTES - overhead));
    assert_memory_equal(writer.data, "\0\0\1\0\336\0\1\241z\334\377\370", 12);
    assert_false(write_zeros(&writer, FRAME_MAX_MAP_BYTES - overhead + 1));
    assert_int_equal(writer.size, longest);
    assert_true(write_zeros(&writer, 0));
    assert_memory_equal(writer.data + longest, "\10\0\0\0\336\0\1\241z\334\0\0", 12);
    writer_release(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_containers_are_msgpack),
        cmocka_unit_test(a_frame_that_is_too_long_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
