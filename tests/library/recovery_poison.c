/* Requests that take the daemon down, or that the next daemon refuses. The argument picks a test,
 * since each needs the faulty backend steered its own way. */
#include <stdatomic.h>

#include "tests/library/outage.h"

#define POISON_SPEC "fft cf32 100"
enum { JOBS = 8 };

/* Three threads: the guilty one, one that shares its client, and one with another client. */
struct scene {
    fftd_client *clients[2];
    fftd_plan *plans[2];
    struct work *poison;
    bool is_plan;
    atomic_bool is_over;
};

static void take_daemon_down(struct scene *scene)
{
    struct work *work = scene->poison;
    fftd_plan *plan;
    assert_error(scene->is_plan ? fftd_plan_create(work->client, &work->spec, &plan)
                                : fftd_run(work->client, &work->spec, work->input, work->output),
                 FFTD_DEVICE_LOST, "5 times");
    scene->is_over = true;
}

static void keep_jobs_in_flight(struct scene *scene, int which)
{
    struct work *works[JOBS];
    for (int i = 0; i < JOBS; i++)
        works[i] = work_create(scene->clients[which], SMALL_SPEC, i % WORK_MIXES);
    do {
        for (int i = 0; i < JOBS; i++)
            work_submit(works[i], scene->plans[which], FFTD_NO_WAIT);
        for (int i = 0; i < JOBS; i++) {
            assert_ok(fftd_wait(works[i]->client, works[i]->id, PATIENCE_MS, NULL));
            work_verify(works[i]);
            work_renew(works[i]);
        }
    } while (!scene->is_over);
    for (int i = 0; i < JOBS; i++)
        work_destroy(works[i]);
}

static void play(void *scene, int index)
{
    if (index < 2)
        keep_jobs_in_flight(scene, index);
    else
        take_daemon_down(scene);
}

static void poison_among_others(fftd_client *client, bool is_plan)
{
    struct scene scene = { .clients = { client, support_client() },
                           .poison = work_create(client, POISON_SPEC, WORK_SHARED),
                           .is_plan = is_plan };
    for (int i = 0; i < 2; i++)
        scene.plans[i] = support_plan(scene.clients[i], SMALL_SPEC);
    support_run_threads(3, play, &scene);
    work_run(work_create(client, SMALL_SPEC, WORK_SHARED));
    work_destroy(scene.poison);
    fftd_close(scene.clients[1]);
}

CLIENT_TEST(job)
{
    poison_among_others(client, false);
}

CLIENT_TEST(new_plan)
{
    poison_among_others(client, true);
}

PLAIN_TEST(job_without_reconnecting)
{
    fftd_client *client = support_client_with(FFTD_NO_RECONNECT);
    struct work *work = work_create(client, POISON_SPEC, WORK_SHARED);
    assert_error(fftd_run(client, &work->spec, work->input, work->output), FFTD_DEVICE_LOST, "");
    outage_end();
    assert_error(fftd_run(client, &work->spec, work->input, work->output), FFTD_DISCONNECTED,
                 "not connected");
    work_destroy(work);
    fftd_close(client);
}

/* The first daemon builds the plan, and the later ones do not. */
static void lose_a_plan(fftd_client *client, int code)
{
    fftd_plan *bad = support_plan(client, POISON_SPEC), *plan = support_plan(client, SMALL_SPEC);
    struct work *doomed = work_create(client, POISON_SPEC, WORK_SHARED);
    struct work *work = work_create(client, SMALL_SPEC, WORK_SHARED);
    outage_kill(outage_pid(client));
    work_submit(doomed, bad, FFTD_NO_WAIT);
    work_submit(work, plan, FFTD_NO_WAIT);
    assert_error(fftd_wait(client, doomed->id, PATIENCE_MS, NULL), code, "could not be restored");
    work_finish(work);
    work_submit(doomed, bad, 0);
    assert_error(fftd_wait(client, doomed->id, 0, NULL), code, "could not be restored");
    work_destroy(doomed);
    fftd_plan_destroy(bad);
    support_await_usage(client, "plans", 1);
}

CLIENT_TEST(refused_plan)
{
    lose_a_plan(client, FFTD_FAILED);
}

CLIENT_TEST(deadly_plan)
{
    lose_a_plan(client, FFTD_DEVICE_LOST);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(job),
        OUTAGE_CASE(new_plan),
        cmocka_unit_test(job_without_reconnecting),
        OUTAGE_CASE(refused_plan),
        OUTAGE_CASE(deadly_plan),
    };
    cmocka_set_test_filter(count > 1 ? arguments[1] : "*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
