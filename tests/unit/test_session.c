/* A session on the CPU backend with no socket and no loop: the test is its transport. */
#include <limits.h>
#include <math.h>
#include <semaphore.h>
#include <unistd.h>

#include "daemon/session/handle.h"
#include "daemon/session/request.h"
#include "protocol/common/macros.h"
#include "protocol/spec_text.h"
#include "tests/unit/unit.h"

#define MOST_IDS 8

static struct settings settings;
static struct service service;
static struct session session;
static sem_t has_news;

/* What the client heard, by id. */
static struct heard {
    bool has_ended, was_cut_off;
    struct fault fault;
    struct reply reply;
    float samples[8];
} heard[MOST_IDS];

static void on_reply(struct session *own, const struct reply *reply)
{
    (void)own;
    assert_in_range(reply->bytes, 0, sizeof heard->samples);
    heard[reply->id].has_ended = true;
    heard[reply->id].reply = *reply;
    if (reply->bytes)
        memcpy(heard[reply->id].samples, reply->samples, reply->bytes);
}

static void on_refusal(struct session *own, const uint64_t *id, const struct fault *fault)
{
    (void)own;
    heard[*id].has_ended = true;
    heard[*id].fault = *fault;
}

static void on_stop_receiving(struct session *own, const struct task *task)
{
    (void)own;
    heard[task->id].was_cut_off = true;
}

static void on_wake(struct session *own)
{
    (void)own;
}

static void on_grown(struct staging *staging)
{
    (void)staging;
}

static void notify(void *context)
{
    sem_post(context);
}

static void take_turn(void)
{
    service.turn++;
    engine_flush(service.engine);
    sem_wait(&has_news);
    while (service_collect(&service)) {
    }
}

static const struct heard *await(uint64_t id)
{
    while (!heard[id].has_ended)
        take_turn();
    return &heard[id];
}

/* With NULL for `samples`, they never come. */
static void ask(struct request request, const char *spec_text, const float *samples)
{
    struct spec spec;
    struct fault fault;
    assert_true(!spec_text || !spec_read_text(spec_text, &spec, &fault));
    request.session = &session;
    request.spec = spec_text ? &spec : NULL;
    request.descriptor = -1;
    if (request_serve(&request, &fault) || !samples)
        return;
    memcpy(request.receiver->samples, samples, request.bytes);
    task_received(request.receiver);
}

static int set_up(void **state)
{
    static const struct transport transport = { .reply = on_reply,
                                                .refuse = on_refusal,
                                                .stop_receiving = on_stop_receiving,
                                                .wake = on_wake };
    char *flags[] = { "test", "--config", "/dev/null", "--max-jobs-per-user", "2" };
    char program[PATH_MAX] = "", backend[2 * PATH_MAX];
    struct engine *engine;
    struct fault fault;
    (void)state;
    assert_true(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    *strrchr(program, '/') = '\0';
    snprintf(backend, sizeof backend, "%s/../../" MODULE_DIR "/cpu.so", program);
    assert_int_equal(settings_load(&settings, COUNT_OF(flags), flags, &fault), 0);
    sem_init(&has_news, 0, 0);
    struct engine_options options = { .backend = backend,
                                      .cpu_threads = 1,
                                      .slot_size = settings.slot_size,
                                      .pin_slice = settings.pin_slice,
                                      .plan_cache_count = settings.plan_cache_count,
                                      .plan_cache_bytes = settings.plan_cache_bytes,
                                      .notify = notify,
                                      .context = &has_news };
    assert_int_equal(engine_start(&options, &engine, &fault), 0);
    service = (struct service){ .settings = &settings,
                                .phase = PHASE_SERVING,
                                .pinner = { .notify = notify, .context = &has_news },
                                .staging = { .on_grown = on_grown } };
    assert_int_equal(service_start(&service, engine, &fault), 0);
    session = (struct session){ 0 };
    memset(heard, 0, sizeof heard);
    return session_open(&session, &service, &transport, &(struct peer){ .user_id = 7 }, &fault);
}

static int tear_down(void **state)
{
    static const struct fault gone = { FAULT_CANCELLED, "the test is over" };
    (void)state;
    tasks_abort(&session, SWEEP_ALL, &gone);
    assert_true(TAILQ_EMPTY(&session.tasks.open) && handles_free_all(&session));
    session_close(&session);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        assert_int_equal(service.ledger.all.used[resource], 0);
    for (staging_release_all(&service.staging); service.pinner.unfinished;
         staging_release_all(&service.staging))
        take_turn();
    service_stop(&service);
    engine_stop(service.engine);
    settings_release(&settings);
    return 0;
}

static const float ramp[] = { 1, 2, 3, 4 }, ramp_spectrum[] = { 10, 0, -2, 2, -2, 0 };

static void assert_ramp_spectrum(const struct heard *answer)
{
    assert_int_equal(answer->reply.bytes, sizeof ramp_spectrum);
    for (size_t i = 0; i < COUNT_OF(ramp_spectrum); i++)
        assert_true(fabsf(answer->samples[i] - ramp_spectrum[i]) < 1e-5F);
}

UNIT_TEST(a_job_of_a_plan_is_answered_through_the_transport)
{
    ask((struct request){ .id = 1, .op = OP_PLAN, .handle = 5 }, "rfft f32 4", NULL);
    assert_int_equal(await(1)->reply.layout->shape[0], 3);
    ask(
        (struct request){
            .id = 2, .op = OP_RUN, .has_plan = true, .plan = 5, .bytes = sizeof ramp },
        NULL, ramp);
    assert_ramp_spectrum(await(2));
}

UNIT_TEST(a_quota_is_held_from_admission_until_a_cancel)
{
    for (uint64_t id = 1; id <= 3; id++)
        ask((struct request){ .id = id, .op = OP_RUN, .more = true }, "rfft f32 4", NULL);
    assert_fault(heard[3].fault.code, &heard[3].fault, FAULT_BUSY, "max_jobs_per_user");
    ask((struct request){ .id = 4, .op = OP_CANCEL, .job = 1 }, NULL, NULL);
    assert_true(heard[4].reply.found && heard[1].was_cut_off && !heard[2].has_ended);
    ask((struct request){ .id = 5, .op = OP_RUN, .bytes = sizeof ramp }, "rfft f32 4", ramp);
    assert_ramp_spectrum(await(5));
}

UNIT_TEST(a_stream_carries_samples_and_breaks_at_a_hole)
{
    struct request push = { .op = OP_PUSH, .stream = 5, .count = 2, .bytes = sizeof ramp / 2 };
    ask((struct request){ .id = 1, .op = OP_STREAM, .handle = 5 }, "rfft f32 0 frame=4", NULL);
    assert_int_equal(await(1)->reply.span, 4);
    for (push.id = 2; push.id <= 3; push.id++, push.sequence++)
        ask(push, NULL, ramp + 2 * push.sequence);
    assert_ramp_spectrum(await(3));
    assert_true(heard[2].has_ended && heard[2].reply.count == 0);

    push.count = 3;
    ask(push, NULL, ramp);
    push.id = 5;
    push.sequence++;
    ask(push, NULL, ramp);
    assert_fault(heard[5].fault.code, &heard[5].fault, FAULT_INVALID, "piece 2 of the stream");
}

UNIT_TEST(a_stopping_service_takes_no_new_work)
{
    service.phase = PHASE_DRAINING;
    ask((struct request){ .id = 1, .op = OP_RUN, .bytes = sizeof ramp }, "rfft f32 4", ramp);
    ask((struct request){ .id = 2, .op = OP_CANCEL, .job = 1 }, NULL, NULL);
    assert_fault(heard[1].fault.code, &heard[1].fault, FAULT_STOPPING, "stopping");
    assert_true(heard[2].has_ended && !heard[2].fault.code);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_of_a_plan_is_answered_through_the_transport),
        TEST(a_quota_is_held_from_admission_until_a_cancel),
        TEST(a_stream_carries_samples_and_breaks_at_a_hole),
        TEST(a_stopping_service_takes_no_new_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
