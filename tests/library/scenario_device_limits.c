/* Device arrays where a user has room for 2 MiB of them, 1 MiB of inline samples and three jobs. */
#include "tests/library/device.h"
#include "tests/library/no_staging.h"

#define FLOATS_PER_MIB (UINT64_C(1) << 18)

static int connect_to_unused(void **state)
{
    support_connect(state);
    support_await_usage(*state, "buffers", 0);
    return 0;
}

CLIENT_TEST(the_quota_is_named_and_freeing_makes_room_at_once)
{
    const uint64_t count = 2 * FLOATS_PER_MIB;
    fftd_device_array *first = device_floats(client, count, NULL), *second;
    assert_error(fftd_device_create(client, FFTD_F32, 1, &count, &second), FFTD_LIMIT,
                 "max_device_bytes");
    assert_null(second);
    fftd_device_destroy(first);
    device_floats(client, count, NULL);
}

CLIENT_TEST(a_new_array_waits_for_the_jobs_that_keep_destroyed_ones)
{
    fftd_device_array *value = device_floats(client, FLOATS_PER_MIB, NULL);
    for (int round = 0; round < 20; round++) {
        fftd_device_array *next = device_floats(client, FLOATS_PER_MIB, NULL);
        device_assign(client, next, "a + 1", value, .repeats = 5, .flags = FFTD_NO_OUTCOME);
        fftd_device_destroy(value);
        value = next;
    }
    assert_holds(device_slice(value, 0, 1, 1), 20);
}

CLIENT_TEST(a_copy_that_is_too_large_fails_its_output_and_no_more)
{
    static float samples[2 * FLOATS_PER_MIB];
    fftd_device_array *array = device_floats(client, 2 * FLOATS_PER_MIB, NULL);
    fftd_device_array *corner = device_slice(array, 0, 1, 1);
    assert_error(fftd_device_write(array, samples), FFTD_TOO_LARGE, "max_inline_bytes");
    assert_error(fftd_device_read(corner, samples), FFTD_TOO_LARGE, "max_inline_bytes");
    device_assign(client, array, "7", .flags = FFTD_NO_OUTCOME);
    assert_holds(corner, 7);
}

CLIENT_TEST(jobs_with_no_outcome_do_not_pile_up)
{
    enum { JOBS = 4000 };
    fftd_device_array *array = device_floats(client, 1, NULL);
    for (int job = 0; job < JOBS; job++)
        device_assign(client, array, "a + 1", array, .flags = FFTD_NO_OUTCOME | FFTD_NO_WAIT);
    /* Another client's question does not make this one send what it still has. */
    fftd_client *observer = support_client();
    long before = support_status_number(observer, "\"jobs\":{", "completed");
    assert_holds(array, JOBS);
    assert_in_range(support_status_number(observer, "\"jobs\":{", "completed") - before, 1, 300);
    fftd_close(observer);
}

#define UNUSED_CASE(name) cmocka_unit_test_setup_teardown(name, connect_to_unused, support_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNUSED_CASE(the_quota_is_named_and_freeing_makes_room_at_once),
        UNUSED_CASE(a_new_array_waits_for_the_jobs_that_keep_destroyed_ones),
        UNUSED_CASE(jobs_with_no_outcome_do_not_pile_up),
        INLINE_CASE(a_copy_that_is_too_large_fails_its_output_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
