/* What the library makes for itself, on a daemon with room for 10 MiB in buffers and one plan. */
#include <stdatomic.h>
#include <sys/resource.h>

#include "tests/library/work.h"

#define MIB (1L << 20)

static long staging_bytes(void)
{
    return support_mapped_bytes(STAGING_MEMFD, NULL);
}

static int connect_to_unused(void **state)
{
    support_connect(state);
    support_await_usage(*state, "pinned_bytes", 0);
    support_await_usage(*state, "plans", 0);
    return 0;
}

static void run_large(fftd_client *client)
{
    for (int turn = 0; turn < 2; turn++)
        work_run(work_create(client, LARGE_SPEC, turn ? WORK_IN_PLACE : WORK_ORDINARY));
}

CLIENT_TEST(a_used_up_quota_leaves_jobs_on_the_socket)
{
    void *memory;
    assert_ok(fftd_alloc(client, 10 * MIB, &memory));
    long refusals = support_status_number(client, "\"errors\":{", "limit");
    run_large(client);
    assert_int_equal(staging_bytes(), 0);
    assert_true(support_status_number(client, "\"errors\":{", "limit") > refusals);
}

CLIENT_TEST(so_does_a_limit_on_the_size_of_files)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, before.rlim_max }), 0);
    struct work *work = work_create(client, LARGE_SPEC, WORK_ORDINARY);
    work_submit(work, support_plan(client, LARGE_SPEC), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    work_finish(work);
    assert_int_equal(support_mapped_bytes("memfd:fftd", NULL), 0);
}

CLIENT_TEST(the_staging_buffer_makes_way_for_the_programs_own)
{
    run_large(client);
    assert_int_equal(staging_bytes(), 8 * MIB);
    struct work *work = work_create(client, LARGE_SPEC, WORK_IN_PLACE);
    work_submit(work, support_plan(client, LARGE_SPEC), FFTD_NO_WAIT);
    void *memory;
    assert_ok(fftd_alloc(client, 10 * MIB, &memory));
    assert_int_equal(staging_bytes(), 0);
    work_finish(work);
    assert_error(fftd_alloc(client, 1, &memory), FFTD_LIMIT, "max_pinned_bytes");
    run_large(client);
}

CLIENT_TEST(and_for_an_array)
{
    static const float samples[MIB];
    run_large(client);
    assert_int_equal(staging_bytes(), 8 * MIB);
    fftd_array *array;
    assert_ok(fftd_array_create(client, FFTD_F32, 1, (uint64_t[]){ MIB }, samples, &array));
}

CLIENT_TEST(a_cached_plan_makes_way_for_the_programs_own)
{
    for (int i = 0; i < 20; i++)
        work_run(work_create(client, SMALL_SPEC, WORK_SHARED));
    support_await_usage(client, "plans", 1);
    support_plan(client, LARGE_SPEC);
    /* Now it is the cache that is refused. */
    for (int i = 0; i < 100; i++)
        work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
}

/* The 16th call asks for the plan, and does not wait for it. */
CLIENT_TEST(even_while_it_is_being_made)
{
    for (int round = 0; round < 30; round++) {
        fftd_client *fresh = support_client();
        for (int i = 0; i < 16; i++)
            work_run(work_create(fresh, SMALL_SPEC, WORK_ORDINARY));
        support_plan(fresh, SMALL_SPEC);
        fftd_close(fresh);
        support_await_usage(client, "plans", 0);
    }
}

struct team {
    fftd_client *client;
    atomic_bool is_done;
};

static void plan_or_run(void *shared, int index)
{
    struct team *team = shared;
    if (index > 0) {
        while (!team->is_done)
            work_run(work_create(team->client, SMALL_SPEC, WORK_ORDINARY));
        return;
    }
    for (int round = 0; round < 20; round++) {
        support_await_usage(team->client, "plans", 1);
        fftd_plan_destroy(support_plan(team->client, SMALL_SPEC));
    }
    team->is_done = true;
}

CLIENT_TEST(and_while_other_threads_use_it)
{
    support_run_threads(3, plan_or_run, &(struct team){ .client = client });
}

#define UNUSED_CASE(name) cmocka_unit_test_setup_teardown(name, connect_to_unused, support_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNUSED_CASE(a_used_up_quota_leaves_jobs_on_the_socket),
        UNUSED_CASE(so_does_a_limit_on_the_size_of_files),
        UNUSED_CASE(the_staging_buffer_makes_way_for_the_programs_own),
        UNUSED_CASE(and_for_an_array),
        UNUSED_CASE(a_cached_plan_makes_way_for_the_programs_own),
        UNUSED_CASE(even_while_it_is_being_made),
        UNUSED_CASE(and_while_other_threads_use_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
