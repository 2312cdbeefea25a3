/* Which jobs take the ring, by the daemon's count. */
#include "tests/library/feed.h"
#include "tests/library/work.h"

enum { RING_ENTRIES = 256 };

static void run_one(fftd_client *client, fftd_plan *plan, int memory, uint64_t flags)
{
    struct work *work = work_create(client, SMALL_SPEC, memory);
    work_submit(work, plan, flags);
    work_finish(work);
}

/* Small jobs in ordinary memory go inline while the staging buffer is made. */
static fftd_plan *warm_plan(fftd_client *client)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    long before = support_ring_jobs(client);
    for (int jobs = 0; support_ring_jobs(client) == before; jobs++) {
        assert_in_range(jobs, 0, 10000);
        run_one(client, plan, WORK_ORDINARY, 0);
    }
    return plan;
}

CLIENT_TEST(only_a_plan_or_a_stream_brings_a_ring)
{
    work_run(work_create(client, SMALL_SPEC, WORK_SHARED));
    work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
    assert_int_equal(support_mapped_bytes(RING_MEMFD, NULL), 0);
    assert_int_equal(support_mapped_bytes(STAGING_MEMFD, NULL), 0);
    long before = support_ring_jobs(client);
    run_one(client, support_plan(client, SMALL_SPEC), WORK_SHARED, 0);
    assert_int_equal(support_ring_jobs(client) - before, 1);
    assert_int_equal(support_mapped_bytes(STAGING_MEMFD, NULL), 0);
}

CLIENT_TEST(every_mix_of_memory_takes_it_unless_the_job_is_timed)
{
    static const uint64_t flags[] = { 0, FFTD_NO_WAIT, FFTD_MORE, FFTD_TIMED };
    fftd_plan *plan = warm_plan(client);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        long before = support_ring_jobs(client);
        for (int memory = 0; memory <= WORK_IN_PLACE; memory++)
            run_one(client, plan, memory, flags[i]);
        run_one(client, plan, WORK_IN_PLACE | WORK_SHARED, flags[i]);
        long taken = support_ring_jobs(client) - before;
        assert_int_equal(taken, flags[i] == FFTD_TIMED ? 0 : WORK_IN_PLACE + 2);
    }
}

CLIENT_TEST(rows_priorities_and_deadlines_travel_in_it)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    long before = support_ring_jobs(client);
    for (uint64_t priority = 0; priority <= FFTD_PRIORITY_LOW; priority++) {
        struct work *work = work_create(client, "fft cf32 7x64", WORK_SHARED);
        work->job.rows = 7;
        work->job.priority = priority;
        work->job.deadline_us = UINT64_C(1000) * PATIENCE_MS;
        work_submit(work, plan, 0);
        work_finish(work);
    }
    assert_int_equal(support_ring_jobs(client) - before, FFTD_PRIORITY_LOW + 1);
}

CLIENT_TEST(an_error_comes_on_the_socket_and_gives_the_entry_back)
{
    fftd_plan *plan = support_plan(client, SMALL_SPEC);
    struct work *work = work_create(client, SMALL_SPEC, WORK_SHARED);
    work->job.input = work->input + 1;
    for (int i = 0; i < RING_ENTRIES + 1; i++) {
        work_submit(work, plan, 0);
        assert_error(fftd_wait(client, work->id, PATIENCE_MS, NULL), FFTD_INVALID, "input");
    }
    long before = support_ring_jobs(client);
    work->job.input = work->input;
    work_submit(work, plan, 0);
    work_finish(work);
    assert_int_equal(support_ring_jobs(client) - before, 1);
}

CLIENT_TEST(jobs_that_it_has_no_room_for_take_the_socket)
{
    enum { JOBS = RING_ENTRIES + 50, LENGTH = 16 };
    fftd_plan *plan = support_plan(client, "fft cf32 16");
    void *memory;
    assert_ok(fftd_alloc(client, sizeof(float[JOBS][LENGTH][2]), &memory));
    float(*rows)[LENGTH][2] = memory;
    long before = support_ring_jobs(client);
    for (int i = 0; i < JOBS; i++) {
        rows[i][0][0] = (float)i;
        struct fftd_job job = {
            .size = sizeof job, .input = rows[i], .output = rows[i], .flags = FFTD_NO_WAIT
        };
        assert_ok(fftd_submit(plan, &job, NULL));
    }
    for (int i = 0; i < JOBS; i++)
        assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL));
    for (int i = 0; i < JOBS; i++)
        assert_float_equal(rows[i][LENGTH - 1][0], i, 1e-3);
    assert_int_equal(support_ring_jobs(client) - before, RING_ENTRIES);
}

CLIENT_TEST(the_descriptor_shows_each_completion)
{
    fftd_plan *plan = warm_plan(client);
    long before = support_ring_jobs(client);
    enum { TURNS = 200 };
    for (int turn = 0; turn < TURNS; turn++) {
        for (int i = 0; i < 2; i++)
            work_submit(work_create(client, SMALL_SPEC, WORK_ORDINARY), plan, FFTD_NO_WAIT);
        work_finish_by_polling(client, 2);
    }
    assert_int_equal(support_ring_jobs(client) - before, 2 * TURNS);
    support_await_rest(client);
}

CLIENT_TEST(a_small_call_that_is_repeated_comes_to_take_it)
{
    warm_plan(client);
    long before = support_ring_jobs(client);
    for (int calls = 0; support_ring_jobs(client) == before; calls++) {
        assert_in_range(calls, 0, 10000);
        work_run(work_create(client, SMALL_SPEC, WORK_ORDINARY));
    }
    /* Another spec must not get that plan. */
    work_run(work_create(client, "ifft cf32 4x64", WORK_ORDINARY));
    for (int memory = 0; memory <= WORK_IN_PLACE; memory++)
        work_run(work_create(client, SMALL_SPEC, memory));
    assert_int_equal(support_ring_jobs(client) - before, 1 + WORK_IN_PLACE + 1);
}

CLIENT_TEST(pieces_take_it_and_never_pass_one_on_the_socket)
{
    enum { PIECES = 300 };
    long busy = support_status_number(client, "\"errors\":{", "busy");
    for (enum feed_kind kind = FEED_SUMS; kind <= FEED_FILTER; kind++) {
        struct feed *feed = feed_open(client, kind);
        for (int i = 0; i < 2 * FEED_DEPTH; i++) { /* until the staging buffer has grown */
            feed_push(feed, FEED_MOST, 0);
            feed_take_all(feed);
        }
        long before = support_ring_jobs(client);
        for (uint64_t i = 0; i < PIECES; i++)
            feed_push(feed, 1 + i * 37 % 100, i % 2 ? FFTD_NO_WAIT : 0);
        feed_take_all(feed);
        assert_int_equal(support_ring_jobs(client) - before, PIECES);
        for (uint64_t i = 0; i < PIECES; i++)
            feed_push(feed, i * 997 % FEED_MOST, i % 40 == 7 ? FFTD_TIMED : 0);
        feed_close(feed);
    }
    assert_int_equal(support_status_number(client, "\"errors\":{", "busy"), busy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(only_a_plan_or_a_stream_brings_a_ring),
        CLIENT_CASE(every_mix_of_memory_takes_it_unless_the_job_is_timed),
        CLIENT_CASE(rows_priorities_and_deadlines_travel_in_it),
        CLIENT_CASE(an_error_comes_on_the_socket_and_gives_the_entry_back),
        CLIENT_CASE(jobs_that_it_has_no_room_for_take_the_socket),
        CLIENT_CASE(the_descriptor_shows_each_completion),
        CLIENT_CASE(a_small_call_that_is_repeated_comes_to_take_it),
        CLIENT_CASE(pieces_take_it_and_never_pass_one_on_the_socket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
