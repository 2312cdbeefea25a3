/* The order of jobs on device arrays, and how their failures spread. It suits a daemon that has
 * room for only three jobs too. */
#include <sys/mman.h>

#include "tests/library/device.h"
#include "tests/library/no_staging.h"
#include "tests/library/work.h"

/* Each round's result depends on all before it, and on their order. It stays a small integer. */
#define ROUND "where(a > 1000, a - 1000, 3 * a) + b"

static float after_round(float value, int round)
{
    return (value > 1000 ? value - 1000 : 3 * value) + (float)(round % 7);
}

static void run_rounds(fftd_client *client, int rounds)
{
    static const uint64_t manners[] = { 0, FFTD_MORE, FFTD_MORE, FFTD_NO_WAIT, FFTD_MORE };
    fftd_device_array *array = device_floats(client, 1, NULL);
    float wanted = 0;
    for (int round = 0; round < rounds; round++) {
        device_assign(client, array, ROUND, array, round % 7,
                      .flags = FFTD_NO_OUTCOME | manners[round % 5],
                      .priority = (uint64_t)round % 3);
        wanted = after_round(wanted, round);
    }
    assert_holds(array, wanted);
    fftd_device_destroy(array);
}

CLIENT_TEST(jobs_keep_their_order_whatever_their_flags_and_priorities)
{
    support_await_rest(client);
    run_rounds(client, 2000);
    assert_no_outcome_left(client);
    support_await_usage(client, "buffers", 0);
    support_await_rest(client);
}

static void run_on_shared_client(void *client, int index)
{
    run_rounds(client, 200 + index);
    work_run(work_create(client, SMALL_SPEC, index % WORK_MIXES));
}

CLIENT_TEST(threads_share_a_client)
{
    support_run_threads(4, run_on_shared_client, client);
}

/* On a small daemon they take the room from one another, and are refused as busy. */
static void run_on_own_client(void *unused, int index)
{
    (void)unused;
    fftd_client *client = support_client();
    run_rounds(client, 300 + index);
    fftd_close(client);
}

PLAIN_TEST(clients_compete)
{
    support_run_threads(4, run_on_own_client, NULL);
}

CLIENT_TEST(a_job_with_no_outcome_can_be_cancelled_but_not_awaited)
{
    fftd_device_array *array = device_floats(client, 1, NULL);
    uint64_t id =
        device_assign(client, array, "a + 1", array, .repeats = ENDLESS, .flags = FFTD_NO_OUTCOME);
    assert_error(fftd_wait(client, id, 0, NULL), FFTD_INVALID, "FFTD_NO_OUTCOME");
    assert_no_outcome_left(client);
    assert_ok(fftd_cancel(client, id));
    assert_error(fftd_device_read(array, &(float){ 0 }), FFTD_CANCELLED, "");
}

CLIENT_TEST(empty_steps_finish_after_the_jobs_before_them)
{
    struct fftd_steps none = { .size = sizeof none };
    uint64_t blocker = device_block(client), id;
    assert_ok(fftd_submit_steps(client, &none, &id));
    assert_error(fftd_wait(client, id, 20, NULL), FFTD_TIMEOUT, "");
    device_cancel(client, blocker);
    assert_ok(fftd_wait(client, id, PATIENCE_MS, NULL));
}

CLIENT_TEST(a_failure_spreads_until_an_array_is_overwritten)
{
    fftd_device_array *first = device_floats(client, 2, NULL),
                      *second = device_floats(client, 2, NULL);
    fftd_device_array *apart = device_floats(client, 2, NULL);
    float found[2];
    device_assign(client, first, "nonsense(a)", apart, .flags = FFTD_NO_OUTCOME);
    uint64_t id = device_assign(client, second, "a + 1", first);
    device_assign(client, apart, "a + 1", apart, .flags = FFTD_NO_OUTCOME);
    assert_error(fftd_wait(client, id, PATIENCE_MS, NULL), FFTD_INVALID, "nonsense");
    assert_error(fftd_device_read(second, found), FFTD_INVALID, "nonsense");
    assert_holds(apart, 1, 1);

    assert_ok(fftd_device_write(device_slice(first, 0, 1, 1), (float[]){ 5 }));
    assert_error(fftd_device_read(first, found), FFTD_INVALID, "nonsense");
    assert_ok(fftd_device_write(first, (float[]){ 5, 6 }));
    device_assign(client, second, "a + 1", first, .flags = FFTD_NO_OUTCOME);
    assert_holds(second, 6, 7);
}

CLIENT_TEST(cancelling_leaves_no_gap_wherever_the_job_waits)
{
    enum { JOBS = 8 };
    fftd_device_array *arrays[JOBS];
    uint64_t ids[JOBS];
    for (int i = 0; i < JOBS; i++)
        arrays[i] = device_floats(client, 1, NULL);
    uint64_t blocker = device_block(client);
    for (int i = 0; i < JOBS; i++) {
        ids[i] = device_assign(client, arrays[i], "b", .b = i, .repeats = i % 2 ? 1 : ENDLESS,
                               .flags = i < 2 ? FFTD_NO_WAIT : FFTD_MORE);
        if (i % 2 == 0)
            assert_ok(fftd_cancel(client, ids[i]));
    }
    device_cancel(client, blocker);
    for (int i = 0; i < JOBS; i += 2) {
        assert_error(fftd_wait(client, ids[i], PATIENCE_MS, NULL), FFTD_CANCELLED, "");
        assert_error(fftd_device_read(arrays[i], &(float){ 0 }), FFTD_CANCELLED, "");
        assert_ok(fftd_wait(client, ids[i + 1], PATIENCE_MS, NULL));
        assert_holds(arrays[i + 1], (float)i + 1);
    }
}

CLIENT_TEST(a_large_copy_is_cancelled_on_its_way)
{
    enum { COUNT = 5 << 17 };
    static float samples[COUNT];
    fftd_device_array *array = device_floats(client, COUNT, NULL);
    uint64_t blocker = device_block(client), id;
    struct fftd_job job = {
        .size = sizeof job, .input = samples, .device_output = array, .flags = FFTD_NO_WAIT
    };
    assert_ok(fftd_submit_copy(client, &job, &id));
    assert_ok(fftd_cancel(client, id));
    device_cancel(client, blocker);
    int code = fftd_wait(client, id, PATIENCE_MS, NULL);
    assert_true(code == FFTD_CANCELLED || code == FFTD_OK);
    assert_int_equal(fftd_device_read(array, samples), code);
    assert_ok(fftd_device_write(array, samples));
}

/* Over TCP the repeat's connection must be given the new plan too, before it answers the status. */
CLIENT_TEST(other_work_goes_on_beside_a_long_repeat)
{
    uint64_t blocker = device_block(client);
    struct work *work = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    work_submit(work, support_plan(client, SMALL_SPEC), 0);
    work_finish(work);
    assert_true(support_status_number(client, "\"usage\":{", "jobs") > 0);
    device_cancel(client, blocker);
}

CLIENT_TEST(an_input_that_cannot_be_read_fails_its_output)
{
    void *nowhere = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fftd_device_array *array = device_floats(client, 1, NULL);
    assert_error(fftd_device_write(array, nowhere), FFTD_INVALID, "cannot send the input");
    assert_error(fftd_device_read(array, &(float){ 0 }), FFTD_INVALID, "");
    assert_ok(fftd_device_write(array, (float[]){ 4 }));
    assert_holds(array, 4);
    munmap(nowhere, 4096);
}

CLIENT_TEST(waiting_jobs_keep_their_arrays)
{
    enum { JOBS = 6 };
    fftd_device_array *arrays[JOBS + 1];
    for (int i = 0; i <= JOBS; i++)
        arrays[i] = device_floats(client, 1, NULL);
    uint64_t blocker = device_block(client);
    for (int i = 0; i < JOBS; i++) {
        device_assign(client, arrays[i + 1], "a + 1", arrays[i],
                      .flags = FFTD_NO_OUTCOME | FFTD_MORE);
        fftd_device_destroy(arrays[i]);
    }
    device_cancel(client, blocker);
    assert_holds(arrays[JOBS], JOBS);
    support_await_usage(client, "buffers", 1);
    device_block(client); /* for fftd_close() to abandon */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(jobs_keep_their_order_whatever_their_flags_and_priorities),
        CLIENT_CASE(threads_share_a_client),
        cmocka_unit_test(clients_compete),
        CLIENT_CASE(a_job_with_no_outcome_can_be_cancelled_but_not_awaited),
        CLIENT_CASE(empty_steps_finish_after_the_jobs_before_them),
        CLIENT_CASE(a_failure_spreads_until_an_array_is_overwritten),
        CLIENT_CASE(cancelling_leaves_no_gap_wherever_the_job_waits),
        CLIENT_CASE(a_large_copy_is_cancelled_on_its_way),
        INLINE_CASE(a_large_copy_is_cancelled_on_its_way),
        CLIENT_CASE(other_work_goes_on_beside_a_long_repeat),
        CLIENT_CASE(an_input_that_cannot_be_read_fails_its_output),
        CLIENT_CASE(waiting_jobs_keep_their_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
