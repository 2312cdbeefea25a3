#include "protocol/common/macros.h"
#include "protocol/fields.h"
#include "tests/unit/unit.h"

/* The table's keys are all its beginnings, so each is a prefix of the next. */
static const char longest[FIELD_KEY_BYTES] = "abcdefghijklmnopqrstuvw";
#define KEYS (FIELD_KEY_BYTES - 1)

static struct field fields[KEYS];
static const struct field_table table = { fields, KEYS };
static struct fault fault;
static uint64_t values[KEYS], present;

/* Reads a map of keys of these lengths, each with its length as its value. */
static int read_keys(const uint32_t *lengths, uint32_t count)
{
    msgpack_object_kv pairs[KEYS];
    for (uint32_t i = 0; i < count; i++)
        pairs[i] = (msgpack_object_kv){
            { MSGPACK_OBJECT_STR, .via.str = { lengths[i], longest } },
            { MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = lengths[i] },
        };
    const msgpack_object map = { MSGPACK_OBJECT_MAP, .via.map = { count, pairs } };
    memset(values, 0, sizeof values);
    return fields_read(table, &map, values, &present, &fault);
}

UNIT_TEST(a_key_must_match_in_every_byte)
{
    for (size_t length = 1; length <= KEYS; length++) {
        assert_ptr_equal(fields_find(table, longest, length), &fields[length - 1]);
        for (size_t at = 0; at < length; at++) {
            char key[FIELD_KEY_BYTES];
            memcpy(key, longest, sizeof key);
            key[at] = '_';
            assert_null(fields_find(table, key, length));
        }
    }
}

UNIT_TEST(zero_bytes_do_not_end_a_key)
{
    char key[2 * FIELD_KEY_BYTES] = "abc";
    for (size_t length = 4; length <= sizeof key; length++)
        assert_null(fields_find(table, key, length));
    assert_null(fields_find(table, longest, sizeof longest));
    assert_null(fields_find(table, longest, 0));
}

/* KEYS is prime, so each stride visits them all. */
UNIT_TEST(keys_may_come_in_any_order)
{
    for (uint32_t stride = 1; stride < KEYS; stride++) {
        uint32_t lengths[KEYS];
        for (uint32_t i = 0; i < KEYS; i++)
            lengths[i] = 1 + (i + 1) * stride % KEYS;
        assert_int_equal(read_keys(lengths, KEYS), 0);
        assert_int_equal(present, FIELD_BIT(KEYS) - 1);
        for (uint32_t i = 0; i < KEYS; i++)
            assert_int_equal(values[i], i + 1);
    }
}

UNIT_TEST(a_bad_key_is_named)
{
    static const uint32_t repeated[] = { 2, KEYS, 2 }, empty[] = { 2, 0 };
    static const uint32_t too_long[] = { KEYS, FIELD_KEY_BYTES };
    assert_fault(read_keys(repeated, COUNT_OF(repeated)), &fault, FAULT_INVALID, "ab: repeated");
    assert_fault(read_keys(empty, COUNT_OF(empty)), &fault, FAULT_INVALID, "not empty");
    assert_fault(read_keys(too_long, COUNT_OF(too_long)), &fault, FAULT_INVALID, "unknown key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_must_match_in_every_byte),
        cmocka_unit_test(zero_bytes_do_not_end_a_key),
        cmocka_unit_test(keys_may_come_in_any_order),
        cmocka_unit_test(a_bad_key_is_named),
    };
    for (size_t i = 0; i < KEYS; i++) {
        fields[i] = (struct field){ .type = FIELD_U64, .offset = i * sizeof(uint64_t) };
        memcpy(fields[i].key, longest, i + 1);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
