/* The scheduler alone: the test plays the loop and the workers, and no chunk runs. */
#include "gpu/engine/internals.h"
#include "gpu/queue/dispatch.h"
#include "tests/unit/meter.h"
#include "tests/unit/unit.h"

#define SLOT_BYTES (64 * KIB)
#define ROWS_PER_CHUNK 32 /* of 256 complex points */
#define MOST_JOBS 8

static const struct engine engine = {
    .backend = &meter_backend,
    .rules = { .slot_size = SLOT_BYTES, .budget = GIB },
};

static struct scheduler scheduler;
static struct share users[2], sessions[4]; /* the first session is the first user's only one */
static struct job jobs[MOST_JOBS];
static struct prepared *prepared[MOST_JOBS];
static unsigned job_count, notices;

static void count_notice(void *context)
{
    (void)context;
    notices++;
}

static int set_up(void **state)
{
    (void)state;
    job_count = notices = 0;
    scheduler_init(&scheduler, count_notice, NULL);
    for (unsigned i = 0; i < 2; i++)
        share_init(&users[i], &scheduler.root, i);
    for (unsigned i = 0; i < 4; i++)
        share_init(&sessions[i], &users[i > 0], i > 0);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    while (job_count > 0)
        prepared_release(prepared[--job_count]);
    scheduler_release(&scheduler);
    return 0;
}

static struct job *make_job(unsigned session, uint64_t chunks)
{
    struct spec spec = { .transform = TRANSFORM_FFT,
                         .dtype = DTYPE_CF32,
                         .rank = 2,
                         .shape = { chunks * ROWS_PER_CHUNK, 256 } };
    struct layout layout;
    struct fault fault;
    assert_int_equal(spec_resolve(&spec, &layout, &fault), 0);
    prepared[job_count] = engine_prepare(&engine, &spec, &layout, &fault);
    assert_non_null(prepared[job_count]);
    struct job *job = &jobs[job_count];
    job_init(job, prepared_recipe(prepared[job_count++]));
    job->share = &sessions[session];
    return job;
}

static struct job *submit(struct job *job)
{
    scheduler_submit(&scheduler, job, BACKLOG_BULK);
    scheduler_flush(&scheduler);
    return job;
}

/* `context` is the one job that lacks its plan, or NULL. */
static enum verdict judge(void *context, const struct job *job)
{
    return job == context ? VERDICT_NEEDS_PLAN : VERDICT_TAKE;
}

static struct job *take(int worker, struct chunk *chunk)
{
    return dispatch_take(&scheduler, worker, BACKLOG_BULK, judge, NULL, &chunk, 1) ? chunk->job
                                                                                   : NULL;
}

static void finish(struct chunk *chunk)
{
    dispatch_finish(&scheduler, &chunk, 1, &(struct job_times){ 0 }, NULL);
}

/* The job whose chunk was next; NULL if there was none. */
static struct job *serve(int worker)
{
    static struct chunk chunk;
    struct job *job = take(worker, &chunk);
    if (job)
        finish(&chunk);
    return job;
}

static struct progress collect(void)
{
    struct progress progress = { 0 };
    scheduler_collect(&scheduler, &progress, 1);
    return progress;
}

static void assert_served(unsigned turns, const unsigned *wanted)
{
    unsigned counts[MOST_JOBS] = { 0 };
    while (turns-- > 0)
        counts[serve(0) - jobs]++;
    for (unsigned i = 0; i < job_count; i++)
        assert_in_range(counts[i], wanted[i] - 1, wanted[i] + 1);
}

UNIT_TEST(users_share_first_and_then_their_sessions)
{
    for (unsigned session = 0; session < 4; session++)
        submit(make_job(session, 1000));
    assert_served(600, (const unsigned[]){ 300, 100, 100, 100 });
}

UNIT_TEST(a_priority_counts_only_within_its_user)
{
    submit(make_job(0, 1000));
    submit(make_job(1, 1000));
    struct job *urgent = make_job(2, 1000);
    urgent->priority = PRIORITY_HIGH;
    submit(urgent);
    assert_served(500, (const unsigned[]){ 250, 50, 200 });
}

UNIT_TEST(idle_time_earns_no_credit)
{
    submit(make_job(0, 1000));
    assert_served(400, (const unsigned[]){ 400 });
    submit(make_job(1, 1000));
    assert_served(100, (const unsigned[]){ 50, 50 });
}

UNIT_TEST(a_cheap_job_passes_a_costly_one)
{
    struct job *costly = submit(make_job(0, 10)), *cheap = submit(make_job(0, 1));
    assert_ptr_equal(serve(0), cheap);
    assert_ptr_equal(serve(0), costly);
}

UNIT_TEST(a_sequence_keeps_its_order_and_its_worker)
{
    struct sequence sequence;
    struct chunk running;
    sequence_init(&sequence);
    struct job *first = make_job(0, 2), *second = make_job(0, 1);
    first->sequence = second->sequence = &sequence;
    submit(first);
    submit(second);
    assert_ptr_equal(take(1, &running), first);
    assert_null(serve(0));
    assert_ptr_equal(serve(1), first);
    assert_ptr_equal(serve(1), second);
    finish(&running);
}

UNIT_TEST(the_fused_lane_gets_one_job_of_a_sequence_at_a_time)
{
    struct sequence sequence;
    struct chunk chunks[3], *const places[] = { &chunks[0], &chunks[1], &chunks[2] };
    sequence_init(&sequence);
    struct job *first = make_job(0, 1), *second = make_job(0, 1), *other = make_job(0, 1);
    first->sequence = second->sequence = &sequence;
    for (unsigned i = 0; i < job_count; i++)
        scheduler_submit(&scheduler, &jobs[i], BACKLOG_FUSED);
    scheduler_flush(&scheduler);
    assert_int_equal(dispatch_take(&scheduler, 0, BACKLOG_FUSED, judge, NULL, places, 3), 2);
    assert_ptr_equal(chunks[0].job, first);
    assert_ptr_equal(chunks[1].job, other);
    finish(&chunks[0]);
    assert_int_equal(dispatch_take(&scheduler, 0, BACKLOG_FUSED, judge, NULL, places, 1), 1);
    assert_ptr_equal(chunks[0].job, second);
}

UNIT_TEST(a_cancelled_job_ends_only_after_its_running_chunk)
{
    static const struct fault cancelled = { FAULT_CANCELLED, "on command" };
    struct job *job = submit(make_job(0, 5));
    struct chunk running;
    take(0, &running);
    scheduler_cancel(&scheduler, job, &cancelled);
    assert_null(serve(0));
    assert_null(collect().job);
    finish(&running);
    assert_int_equal(notices, 1);
    assert_true(collect().is_done);
    assert_int_equal(job->fault.code, FAULT_CANCELLED);
    assert_int_equal(scheduler.unfinished, 0);
}

UNIT_TEST(progress_stops_at_the_oldest_running_chunk)
{
    struct job *job = make_job(0, 4);
    struct chunk chunks[3];
    job->reports_progress = true;
    submit(job);
    for (int worker = 0; worker < 3; worker++)
        take(worker, &chunks[worker]);
    finish(&chunks[2]);
    finish(&chunks[0]);
    assert_int_equal(collect().output_ready, SLOT_BYTES);
    finish(&chunks[1]);
    assert_int_equal(collect().output_ready, 3 * SLOT_BYTES);
}

UNIT_TEST(a_job_waits_aside_for_its_plan)
{
    struct job *cold = submit(make_job(0, 1)), *warm = submit(make_job(0, 1));
    const struct plan_key *key = &cold->recipe->cut.plan;
    struct chunk chunk;
    assert_true(
        dispatch_take(&scheduler, 0, BACKLOG_BULK, judge, cold, &(struct chunk *){ &chunk }, 1));
    assert_ptr_equal(chunk.job, warm);
    assert_true(dispatch_plan_is_awaited(&scheduler, 0, key));
    assert_null(serve(0));
    dispatch_plan_built(&scheduler, 0, key, NULL);
    assert_ptr_equal(serve(0), cold);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(users_share_first_and_then_their_sessions),
        TEST(a_priority_counts_only_within_its_user),
        TEST(idle_time_earns_no_credit),
        TEST(a_cheap_job_passes_a_costly_one),
        TEST(a_sequence_keeps_its_order_and_its_worker),
        TEST(the_fused_lane_gets_one_job_of_a_sequence_at_a_time),
        TEST(a_cancelled_job_ends_only_after_its_running_chunk),
        TEST(progress_stops_at_the_oldest_running_chunk),
        TEST(a_job_waits_aside_for_its_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
