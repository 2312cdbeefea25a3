/* What copies, views, transforms and expressions on device arrays give. */
#include <math.h>

#include "tests/library/device.h"
#include "tests/library/no_staging.h"
#include "tests/library/work.h"

static void run_steps(fftd_client *client, const struct fftd_step *list, uint64_t count,
                      uint64_t repeats)
{
    struct fftd_steps steps = {
        .size = sizeof steps, .steps = list, .count = count, .repeats = repeats, .context = client
    };
    struct fftd_outcome outcome = { .size = sizeof outcome };
    uint64_t id;
    assert_ok(fftd_submit_steps(client, &steps, &id));
    assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
    assert_true(outcome.id == id && outcome.context == client);
}

static void assert_near(const fftd_device_array *array, const float *wanted, int count)
{
    float found[8];
    assert_ok(fftd_device_read(array, found));
    for (int i = 0; i < count; i++)
        assert_true(fabsf(found[i] - wanted[i]) < 1e-4F);
}

CLIENT_TEST(an_array_starts_as_zeros_and_keeps_what_is_written)
{
    for (int round = 0; round < 2; round++) {
        fftd_device_array *array = device_floats(client, 3, NULL);
        assert_holds(array, 0, 0, 0);
        assert_ok(fftd_device_write(array, (float[]){ 1, 2, 3 }));
        assert_holds(array, 1, 2, 3);
        fftd_device_destroy(array);
    }
    support_await_usage(client, "buffers", 0);
    assert_no_outcome_left(client);
}

CLIENT_TEST(views_share_the_memory_and_keep_it)
{
    fftd_device_array *array = device_floats(client, 6, (float[]){ 0, 1, 2, 3, 4, 5 });
    fftd_device_array *reversed = device_slice(array, 5, 6, -1), *transposed, *rows;
    assert_ok(
        fftd_device_view(array, 0, 2, (uint64_t[]){ 3, 2 }, (int64_t[]){ 1, 3 }, &transposed));
    assert_ok(fftd_device_view(array, 2, 2, (uint64_t[]){ 2, 2 }, NULL, &rows));
    fftd_device_destroy(array);
    assert_holds(reversed, 5, 4, 3, 2, 1, 0);
    assert_holds(transposed, 0, 3, 1, 4, 2, 5);
    assert_holds(rows, 2, 3, 4, 5);
    assert_holds(device_slice(rows, 1, 3, 0), 3, 3, 3);
    assert_ok(fftd_device_write(device_slice(reversed, -4, 2, 2), (float[]){ 10, 30 }));
    assert_holds(reversed, 5, 4, 30, 2, 10, 0);
}

CLIENT_TEST(large_copies_from_and_to_any_memory)
{
    enum { COUNT = 5 << 18, BYTES = COUNT * sizeof(float) };
    float *ordinary = malloc(2 * (size_t)BYTES);
    void *shared;
    assert_ok(fftd_alloc(client, 2 * (size_t)BYTES, &shared));
    fftd_device_array *array = device_floats(client, COUNT, NULL);
    fftd_device_array *reversed = device_slice(array, COUNT - 1, COUNT, -1);
    for (int mix = 0; mix < WORK_MIXES; mix++) {
        float *input = mix & WORK_SHARED_INPUT ? shared : ordinary;
        float *output = (mix & WORK_SHARED_OUTPUT ? (float *)shared : ordinary) + COUNT;
        for (int i = 0; i < COUNT; i++)
            input[i] = (float)(i + mix);
        struct fftd_job up = {
            .size = sizeof up, .input = input, .device_output = array, .flags = FFTD_NO_WAIT
        };
        struct fftd_job down = {
            .size = sizeof down, .device_input = reversed, .output = output, .flags = FFTD_TIMED
        };
        assert_ok(fftd_submit_copy(client, &up, NULL));
        assert_ok(fftd_submit_copy(client, &down, NULL));
        for (int job = 0; job < 2; job++) {
            struct fftd_outcome outcome = { .size = sizeof outcome };
            assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, &outcome));
            assert_int_equal(outcome.output_bytes, BYTES);
        }
        for (int i = 0; i < COUNT; i++)
            assert_true(output[COUNT - 1 - i] == (float)(i + mix));
    }
    free(ordinary);
}

static void run_with_sides(fftd_plan *plan, struct work *work, bool input_is_on_device,
                           bool output_is_on_device)
{
    fftd_device_array *array;
    assert_ok(fftd_device_create(work->client, work->spec.dtype, work->spec.rank, work->spec.shape,
                                 &array));
    if (input_is_on_device) {
        assert_ok(fftd_device_write(array, work->input));
        work->job.input = NULL;
        work->job.device_input = array;
    }
    if (output_is_on_device) {
        work->job.output = NULL;
        work->job.device_output = array;
    }
    work_submit(work, plan, FFTD_MORE);
    if (output_is_on_device)
        assert_ok(fftd_device_read(array, work->output));
    fftd_device_destroy(array);
    work_finish(work);
}

CLIENT_TEST(either_side_of_a_plans_job_may_be_on_the_device)
{
    static const char *const specs[] = { SMALL_SPEC, LARGE_SPEC };
    long ring_jobs = support_ring_jobs(client);
    for (int size = 0; size < 2; size++) {
        fftd_plan *plan = support_plan(client, specs[size]);
        for (int sides = 1; sides < 4; sides++) {
            run_with_sides(plan, work_create(client, specs[size], WORK_ORDINARY), sides & 1,
                           sides & 2);
            run_with_sides(plan, work_create(client, specs[size], WORK_SHARED), sides & 1,
                           sides & 2);
        }
    }
    assert_int_equal(support_ring_jobs(client), ring_jobs);
}

CLIENT_TEST(a_device_filter_replaces_the_specs)
{
    fftd_array *own;
    fftd_plan *plan;
    assert_ok(fftd_array_create(client, FFTD_F32, 1, (uint64_t[]){ 2 }, (float[]){ 1, 10 }, &own));
    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_CONVOLVE,
                              .dtype = FFTD_F32,
                              .rank = 1,
                              .shape = { 3 },
                              .filter = own };
    assert_ok(fftd_plan_create(client, &spec, &plan));
    static const float signal[] = { 1, 2, 3 }, differences[] = { 1, 1, 1, -3 };
    fftd_device_array *filter = device_floats(client, 2, (float[]){ 1, -1 });
    fftd_device_array *output = device_floats(client, 4, NULL);
    struct fftd_job job = {
        .size = sizeof job, .input = signal, .device_output = output, .device_filter = filter
    };
    assert_ok(fftd_submit(plan, &job, NULL));
    assert_ok(fftd_wait(client, FFTD_ANY_JOB, PATIENCE_MS, NULL));
    assert_near(output, differences, 4);

    struct fftd_step step = { .size = sizeof step,
                              .output = output,
                              .spec = &spec,
                              .input = device_floats(client, 3, signal) };
    run_steps(client, &step, 1, 0);
    assert_near(output, (float[]){ 1, 12, 23, 30 }, 4);
    step.filter = filter;
    run_steps(client, &step, 1, 0);
    assert_near(output, differences, 4);

    spec.filter = NULL; /* the step's then gives the spec its filter's shape */
    assert_ok(fftd_device_write(filter, (float[]){ 0, 2 }));
    run_steps(client, &step, 1, 0);
    assert_near(output, (float[]){ 0, 2, 4, 6 }, 4);
}

CLIENT_TEST(a_step_takes_its_specs_weights)
{
    fftd_array *weights;
    assert_ok(fftd_array_create(client, FFTD_F32, 1, (uint64_t[]){ 3 }, (float[]){ 100, 10, 1 },
                                &weights));
    struct fftd_spec spec = support_spec("rfft f32 3 form=magnitude bins=1");
    spec.weights = weights;
    struct fftd_step step = { .size = sizeof step,
                              .output = device_floats(client, 1, NULL),
                              .spec = &spec,
                              .input = device_floats(client, 3, (float[]){ 0.1F, 0.2F, 0.3F }) };
    run_steps(client, &step, 1, 0);
    assert_near(step.output, (float[]){ 12.3F }, 1);
}

CLIENT_TEST(scalars_keep_their_parts_and_precision)
{
    fftd_device_array *output;
    assert_ok(fftd_device_create(client, FFTD_CF64, 1, (uint64_t[]){ 1 }, &output));
    struct fftd_operand operands[] = { { .array = device_floats(client, 1, (float[]){ 1 }) },
                                       { .real = 0.1, .imag = 2 } };
    struct fftd_step step = { .size = sizeof step,
                              .output = output,
                              .expression = "a * b",
                              .operands = operands,
                              .operand_count = 2 };
    double found[2];
    run_steps(client, &step, 1, 0);
    assert_ok(fftd_device_read(output, found));
    assert_true(found[0] == 0.1F && found[1] == 2);
    operands[1].dtype = FFTD_CF64;
    run_steps(client, &step, 1, 0);
    assert_ok(fftd_device_read(output, found));
    assert_true(found[0] == 0.1 && found[1] == 2);
}

CLIENT_TEST(a_reduction_feeds_the_next_step_of_a_loop)
{
    fftd_device_array *values = device_floats(client, 6, (float[]){ 1, 2, 3, 4, 5, 6 }), *table;
    assert_ok(fftd_device_view(values, 0, 2, (uint64_t[]){ 2, 3 }, NULL, &table));
    fftd_device_array *sums = device_floats(client, 3, NULL);
    const struct fftd_operand operands[] = { { .array = table }, { .array = sums } };
    const struct fftd_step steps[] = {
        { .size = sizeof *steps,
          .output = sums,
          .expression = "a",
          .operands = operands,
          .operand_count = 1,
          .reduce = FFTD_REDUCE_SUM,
          .axes = { -2 },
          .axis_count = 1 },
        { .size = sizeof *steps,
          .output = table,
          .expression = "a + b",
          .operands = operands,
          .operand_count = 2 },
    };
    run_steps(client, steps, 2, 2);
    assert_holds(sums, 15, 21, 27);
    assert_holds(values, 21, 30, 39, 24, 33, 42);
}

CLIENT_TEST(the_first_steps_size_is_the_stride)
{
    fftd_device_array *array = device_floats(client, 1, NULL);
    struct {
        struct fftd_step known;
        uint64_t added;
    } newer[2] = { { .known = { .size = sizeof *newer, .output = array, .expression = "3" } },
                   { .known = { .size = sizeof *newer,
                                .output = array,
                                .expression = "a * a",
                                .operands = &(struct fftd_operand){ .array = array },
                                .operand_count = 1 } } };
    run_steps(client, &newer->known, 2, 0);
    assert_holds(array, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(an_array_starts_as_zeros_and_keeps_what_is_written),
        CLIENT_CASE(views_share_the_memory_and_keep_it),
        CLIENT_CASE(large_copies_from_and_to_any_memory),
        INLINE_CASE(large_copies_from_and_to_any_memory),
        CLIENT_CASE(either_side_of_a_plans_job_may_be_on_the_device),
        CLIENT_CASE(a_device_filter_replaces_the_specs),
        CLIENT_CASE(a_step_takes_its_specs_weights),
        CLIENT_CASE(scalars_keep_their_parts_and_precision),
        CLIENT_CASE(a_reduction_feeds_the_next_step_of_a_loop),
        CLIENT_CASE(the_first_steps_size_is_the_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
