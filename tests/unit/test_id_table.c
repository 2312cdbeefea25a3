#include "protocol/common/id_table.h"
#include "protocol/common/macros.h"
#include "tests/unit/unit.h"

UNIT_TEST(ids_that_differ_in_any_bit_are_distinct)
{
    struct id_table table = { 0 };
    uint64_t ids[65] = { 0 };
    for (unsigned bit = 0; bit < 64; bit++)
        ids[bit] = UINT64_C(1) << bit;
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_null(id_table_find(&table, ids[i]));
        assert_true(id_table_add(&table, &ids[i]));
    }
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_ptr_equal(id_table_find(&table, ids[i]), &ids[i]);
        id_table_remove(&table, &ids[i]);
        assert_null(id_table_find(&table, ids[i]));
    }
    assert_null(id_table_any(&table));
}

UNIT_TEST(draining_meets_each_object_once)
{
    struct object {
        int visits;
        uint64_t id;
    } objects[100];
    struct id_table table = { 0 };
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        objects[i] = (struct object){ .id = UINT64_MAX - i };
        assert_true(id_table_add(&table, &objects[i].id));
    }
    for (uint64_t *entry; (entry = id_table_any(&table));) {
        CONTAINER_OF(entry, struct object, id)->visits++;
        id_table_remove(&table, entry);
    }
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        assert_int_equal(objects[i].visits, 1);
}

UNIT_TEST(random_changes_agree_with_a_list)
{
    uint64_t ids[300], random = 1;
    bool is_in[COUNT_OF(ids)] = { false };
    struct id_table table = { 0 };
    for (size_t step = 0; step < 20000; step++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        size_t i = (random >> 40) % (step < 5000 ? 6 : COUNT_OF(ids));
        ids[i] = i << 32 | i % 3;
        assert_ptr_equal(id_table_find(&table, ids[i]), is_in[i] ? &ids[i] : NULL);
        if (is_in[i])
            id_table_remove(&table, &ids[i]);
        else
            assert_true(id_table_add(&table, &ids[i]));
        is_in[i] = !is_in[i];
    }
    for (uint64_t *entry; (entry = id_table_any(&table)); is_in[entry - ids] = false)
        id_table_remove(&table, entry);
    assert_null(memchr(is_in, true, sizeof is_in));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_that_differ_in_any_bit_are_distinct),
        cmocka_unit_test(draining_meets_each_object_once),
        cmocka_unit_test(random_changes_agree_with_a_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
