#include "protocol/fields.h"
#include "protocol/id_table.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_that_differ_in_any_bit_are_distinct),
        cmocka_unit_test(draining_meets_each_object_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
