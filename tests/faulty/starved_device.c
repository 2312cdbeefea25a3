/* The scenes on device arrays. */
#include "tests/faulty/starved.h"
#include "tests/library/device.h"

enum { ROUNDS = 3, DEVICE_SAMPLES = 40960 };

/* A job that is accepted must count, whatever failed around it. */
static float submit_rounds(fftd_client *client, const fftd_device_array *array)
{
    float accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct assignment assignment = { .output = array,
                                         .expression = "a + 1",
                                         .a = array,
                                         .flags = FFTD_NO_OUTCOME | (round ? FFTD_MORE : 0) };
        accepted += SUCCEEDS(device_try(client, assignment, NULL));
    }
    return accepted;
}

static void run_expressions(fftd_client *client, const fftd_device_array *array)
{
    static float samples[DEVICE_SAMPLES];
    fftd_device_array *reversed;
    for (int i = 0; i < DEVICE_SAMPLES; i++)
        samples[i] = (float)i;
    if (!SUCCEEDS(fftd_device_view(array, DEVICE_SAMPLES - 1, 1, (uint64_t[]){ DEVICE_SAMPLES },
                                   (int64_t[]){ -1 }, &reversed)))
        return;
    if (SUCCEEDS(fftd_device_write(reversed, samples))) {
        float added = submit_rounds(client, array);
        if (SUCCEEDS(fftd_device_read(array, samples)))
            for (int i = 0; i < DEVICE_SAMPLES; i++)
                assert_true(samples[DEVICE_SAMPLES - 1 - i] == (float)i + added);
    }
    fftd_device_destroy(reversed);
}

static void cancel_steps(fftd_client *client, const fftd_device_array *array)
{
    struct assignment assignment = { .output = array, .expression = "1", .flags = FFTD_MORE };
    uint64_t id;
    if (!SUCCEEDS(device_try(client, assignment, &id)))
        return;
    SUCCEEDS(fftd_cancel(client, id));
    int code = fftd_wait(client, id, FFTD_FOREVER, NULL);
    assert_true(code == FFTD_OK || code == FFTD_CANCELLED);
}

static void run_to_device(fftd_client *client)
{
    struct work *work = work_create(client, SMALL_SPEC, WORK_ORDINARY);
    fftd_device_array *array = NULL;
    fftd_plan *plan = NULL;
    bool is_made = SUCCEEDS(fftd_plan_create(client, &work->spec, &plan)) &&
                   SUCCEEDS(fftd_device_create(client, work->layout.dtype, work->layout.rank,
                                               work->layout.shape, &array));
    struct fftd_job job = { .size = sizeof job, .input = work->input, .device_output = array };
    starved_end_work(work, is_made && SUCCEEDS(fftd_submit(plan, &job, &work->id)) &&
                               SUCCEEDS(fftd_wait(client, work->id, FFTD_FOREVER, NULL)) &&
                               SUCCEEDS(fftd_device_read(array, work->output)));
    fftd_device_destroy(array);
    fftd_plan_destroy(plan);
}

static void run_on_device(fftd_client *client, bool cuts)
{
    fftd_device_array *array;
    if (SUCCEEDS(fftd_device_create(client, FFTD_F32, 1, (uint64_t[]){ DEVICE_SAMPLES }, &array))) {
        if (cuts) {
            static float samples[DEVICE_SAMPLES];
            submit_rounds(client, array);
            starved_cut_connections();
            int code = fftd_device_read(array, samples);
            assert_true(code == FFTD_ARRAY_LOST || !SUCCEEDS(code));
        } else {
            run_expressions(client, array);
            cancel_steps(client, array);
        }
        fftd_device_destroy(array);
    }
    run_to_device(client);
}

void starved_play_device(fftd_client *client)
{
    run_on_device(client, false);
}

void starved_play_reconnect_device(fftd_client *client)
{
    run_on_device(client, true);
}
