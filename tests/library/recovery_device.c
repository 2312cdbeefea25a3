/* Device arrays end with their daemon, and nothing else does. */
#include <signal.h>

#include "tests/library/device.h"
#include "tests/library/outage.h"

static void assert_lost(fftd_client *client, const fftd_device_array *old, const char *cause)
{
    float value = 0;
    assert_error(fftd_device_read(old, &value), FFTD_ARRAY_LOST, cause);
    assert_error(fftd_device_write(old, &value), FFTD_ARRAY_LOST, cause);
    assert_error(fftd_device_read(device_slice(old, 0, 1, 1), &value), FFTD_ARRAY_LOST, cause);
    assert_error(device_try(client, (struct assignment){ .output = old, .expression = "1" }, NULL),
                 FFTD_ARRAY_LOST, cause);
}

CLIENT_TEST(a_kill_fails_every_unfinished_job_and_sends_none_again)
{
    fftd_client *once = support_client_with(FFTD_NO_RECONNECT);
    fftd_device_array *old = device_floats(client, 1, (float[]){ 1 });
    fftd_device_array *stranded = device_floats(once, 1, NULL);
    fftd_plan *plan = support_plan(client, "rfft f32 1 form=power");
    pid_t daemon = outage_pid(client);
    uint64_t ids[3] = { device_block(client), device_assign(client, old, "a + 1", old) };
    device_assign(client, old, "a + 1", old, .flags = FFTD_NO_OUTCOME);
    ids[2] = device_assign(client, old, "a + 1", old, .flags = FFTD_MORE);
    outage_kill(daemon);
    for (int i = 0; i < 3; i++)
        assert_error(fftd_wait(client, ids[i], PATIENCE_MS, NULL), FFTD_ARRAY_LOST, "closed");
    assert_no_outcome_left(client);
    assert_lost(client, old, "closed");
    assert_lost(once, stranded, "closed");
    fftd_close(once);

    fftd_device_array *fresh = device_floats(client, 1, (float[]){ 3 });
    fftd_device_array *power = device_floats(client, 1, NULL);
    struct fftd_job job = {
        .size = sizeof job, .device_input = old, .device_output = power, .flags = FFTD_NO_OUTCOME
    };
    assert_error(fftd_submit(plan, &job, NULL), FFTD_ARRAY_LOST, "closed");
    job.device_input = fresh;
    assert_ok(fftd_submit(plan, &job, NULL));
    assert_holds(power, 9);
    assert_int_equal(support_status_number(client, "\"jobs\":{", "failed"), 0);
    assert_lost(client, old, "closed");
    fftd_device_destroy(old);
}

CLIENT_TEST(an_idle_client_learns_of_the_loss_at_its_next_use)
{
    fftd_device_array *old = device_floats(client, 1, (float[]){ 1 });
    pid_t daemon = outage_pid(client);
    outage_begin();
    outage_kill(daemon);
    assert_lost(client, old, "make new ones");
    struct fftd_steps none = { .size = sizeof none };
    assert_ok(fftd_submit_steps(client, &none, NULL));
    assert_ok(fftd_wait(client, FFTD_ANY_JOB, 0, NULL));
    outage_allow_start();
    assert_holds(device_floats(client, 1, (float[]){ 2 }), 2);
}

CLIENT_TEST(an_orderly_stop_loses_them_too)
{
    fftd_device_array *old = device_floats(client, 1, NULL);
    pid_t daemon = outage_pid(client);
    support_signal(daemon, SIGTERM);
    float value, rounds = 0;
    int code = 0;
    while (!code) {
        device_assign(client, old, "a + 1", old, .flags = FFTD_NO_OUTCOME | FFTD_MORE);
        code = fftd_device_read(old, &value);
        assert_true(code || value == ++rounds);
    }
    assert_error(code, FFTD_ARRAY_LOST, "make new ones");
    outage_await_exit(daemon);
    assert_holds(device_floats(client, 1, (float[]){ 2 }), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTAGE_CASE(a_kill_fails_every_unfinished_job_and_sends_none_again),
        OUTAGE_CASE(an_idle_client_learns_of_the_loss_at_its_next_use),
        OUTAGE_CASE(an_orderly_stop_loses_them_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
