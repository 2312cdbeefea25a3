#include "protocol/common/macros.h"
#include "protocol/frame.h"
#include "tests/unit/unit.h"

/* Escapes are octal, which unlike hexadecimal ones end after three digits. */
#define DECODE(literal) frame_decode(literal, sizeof(literal) - 1, &zone, &frame, &fault)

static msgpack_zone zone;
static struct frame frame;
static struct fault fault;

UNIT_TEST(the_prefix_is_little_endian_and_bounded)
{
    size_t length;
    assert_int_equal(frame_map_length("\2\1\0\0", &length, &fault), 0);
    assert_int_equal(length, 258);
    assert_int_equal(frame_map_length("\0\0\1\0", &length, &fault), 0);
    static const char *const bad[] = { "\0\0\0\0", "\1\0\1\0", "\377\377\377\377" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fault(frame_map_length(bad[i], &length, &fault), &fault, FAULT_PROTOCOL, "65536");
}

UNIT_TEST(the_shared_keys_are_read)
{
    assert_int_equal(DECODE("\203\242id\7\244more\303\245bytes\317\0\0\0\1\0\0\0\2"), 0);
    assert_true(frame.has_id && frame.more);
    assert_int_equal(frame.id, 7);
    assert_int_equal(frame.bytes, (UINT64_C(1) << 32) + 2);
    assert_int_equal(frame_find_u64(&frame.map, "id"), 7);
    assert_null(frame_find(&frame.map, "i"));
    assert_null(frame_find(frame_find(&frame.map, "id"), "id"));

    assert_int_equal(DECODE("\201\242id\377"), 0);
    assert_false(frame.has_id || frame.more || frame.bytes);
}

UNIT_TEST(an_unclear_byte_count_breaks_the_framing)
{
    assert_fault(DECODE("\201\245bytes\377"), &fault, FAULT_PROTOCOL, "bytes");
    assert_fault(DECODE("\202\245bytes\1\245bytes\2"), &fault, FAULT_PROTOCOL, "bytes");
}

UNIT_TEST(claimed_counts_are_refused_before_msgpack_allocates)
{
    assert_fault(DECODE("\337\17\377\377\377"), &fault, FAULT_PROTOCOL, "not one msgpack map");
    assert_fault(DECODE("\201\241x\335\377\377\377\377"), &fault, FAULT_PROTOCOL,
                 "not one msgpack map");
}

UNIT_TEST(deep_nesting_is_the_peers_fault)
{
    uint8_t map[100] = { 0x81, 0xa1, 'x' };
    memset(map + 3, 0x91, sizeof map - 4);
    assert_fault(frame_decode(map, sizeof map, &zone, &frame, &fault), &fault, FAULT_PROTOCOL,
                 "nested");
}

/* msgpack-c says where each value ends; the decoder's own scan must agree for every tag. */
UNIT_TEST(every_type_of_value_is_measured_exactly)
{
    unsigned measured = 0;
    for (unsigned tag = 0; tag < 256; tag++) {
        for (size_t count_at = 4; count_at < 8; count_at++) {
            uint8_t map[64] = { 0x81, 0xa1, 'x', (uint8_t)tag };
            map[count_at] = 1;
            bool huge = (tag == 0xdd || tag == 0xdf) && count_at < 7;
            size_t end = 0;
            msgpack_object object;
            if (huge || msgpack_unpack((const char *)map, sizeof map, &end, &zone, &object) !=
                            MSGPACK_UNPACK_EXTRA_BYTES)
                continue;
            measured++;
            for (size_t length = 1; length <= sizeof map; length++)
                assert_int_equal(frame_decode(map, length, &zone, &frame, &fault),
                                 length == end ? 0 : FAULT_PROTOCOL);
        }
    }
    assert_true(measured > 3 * 256);
}

UNIT_TEST(only_a_map_is_a_frame)
{
    assert_fault(DECODE("\221\1"), &fault, FAULT_PROTOCOL, "not a msgpack map");
    assert_fault(DECODE("\201\241x\301"), &fault, FAULT_PROTOCOL, "not a msgpack map");
}

UNIT_TEST(any_error_key_is_a_failure)
{
    assert_int_equal(DECODE("\201\245error\202\244code\244busy\247message\243a\nb"), 0);
    assert_fault(frame_error(&frame, &fault), &fault, FAULT_BUSY, "a?b");
    assert_int_equal(DECODE("\201\245error\1"), 0);
    assert_int_equal(frame_error(&frame, &fault), FAULT_FAILED);
    assert_int_equal(DECODE("\200"), 0);
    assert_int_equal(frame_error(&frame, &fault), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_prefix_is_little_endian_and_bounded),
        cmocka_unit_test(the_shared_keys_are_read),
        cmocka_unit_test(an_unclear_byte_count_breaks_the_framing),
        cmocka_unit_test(claimed_counts_are_refused_before_msgpack_allocates),
        cmocka_unit_test(deep_nesting_is_the_peers_fault),
        cmocka_unit_test(every_type_of_value_is_measured_exactly),
        cmocka_unit_test(only_a_map_is_a_frame),
        cmocka_unit_test(any_error_key_is_a_failure),
    };
    if (!msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    msgpack_zone_destroy(&zone);
    return failures;
}
