/* What the library refuses of device arrays by itself. Such a call changes nothing. */
#include "tests/library/device.h"

CLIENT_TEST(a_wrong_array_is_named)
{
    fftd_device_array *array;
    const uint64_t shape[] = { UINT64_C(1) << 40, UINT64_C(1) << 40 };
    assert_error(fftd_device_create(client, 99, 1, shape, &array), FFTD_INVALID, "dtype");
    assert_error(fftd_device_create(client, FFTD_F32, 0, shape, &array), FFTD_INVALID, "rank");
    assert_error(fftd_device_create(client, FFTD_F32, 9, shape, &array), FFTD_INVALID, "rank");
    assert_error(fftd_device_create(client, FFTD_F32, 1, NULL, &array), FFTD_INVALID, "shape");
    assert_error(fftd_device_create(client, FFTD_F32, 2, shape, &array), FFTD_TOO_LARGE, "shape");
    assert_error(fftd_device_create(client, FFTD_F32, 1, shape, NULL), FFTD_INVALID, "array");
    assert_error(fftd_device_create(NULL, FFTD_F32, 1, shape, &array), FFTD_INVALID, "client");
    assert_null(array);
    fftd_device_destroy(NULL);
    assert_error(fftd_device_read(NULL, &array), FFTD_INVALID, "array");
    assert_error(fftd_device_write(device_floats(client, 1, NULL), NULL), FFTD_INVALID, "samples");
}

CLIENT_TEST(a_view_stays_within_its_array)
{
    static const struct {
        int64_t offset;
        uint64_t count;
        int64_t stride;
    } outside[] = { { 0, 5, 1 },         { 4, 1, 1 },         { -3, 1, 1 },
                    { 0, 4, -1 },        { INT64_MAX, 1, 1 }, { INT64_MIN, 1, 1 },
                    { 0, 3, INT64_MAX }, { 0, 3, INT64_MIN }, { 0, 5, INT64_C(1) << 62 } };
    fftd_device_array *tail = device_slice(device_floats(client, 6, NULL), 2, 4, 1), *view;
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        assert_error(fftd_device_view(tail, outside[i].offset, 1, &outside[i].count,
                                      &outside[i].stride, &view),
                     FFTD_INVALID, "outside");
        assert_null(view);
    }
    const uint64_t one = 1;
    assert_error(fftd_device_view(NULL, 0, 1, &one, NULL, &view), FFTD_INVALID, "array");
    assert_error(fftd_device_view(tail, 0, 9, &one, NULL, &view), FFTD_INVALID, "rank");
    assert_error(fftd_device_view(tail, 0, 1, NULL, NULL, &view), FFTD_INVALID, "shape");
    assert_error(fftd_device_view(tail, 0, 1, &one, NULL, NULL), FFTD_INVALID, "view");
}

#define JOB(...) (&(struct fftd_job){ .size = sizeof(struct fftd_job), __VA_ARGS__ })
#define assert_copy_refused(words, ...)                                                            \
    assert_error(fftd_submit_copy(client, JOB(__VA_ARGS__), NULL), FFTD_INVALID, words)

CLIENT_TEST(a_wrong_job_is_named)
{
    float host[2];
    fftd_client *other = support_client();
    fftd_device_array *array = device_floats(client, 2, (float[]){ 1, 2 });
    fftd_device_array *foreign = device_floats(other, 2, NULL);
    assert_copy_refused("exactly one", .input = host, .output = host);
    assert_copy_refused("exactly one", .device_input = array, .device_output = array);
    assert_copy_refused("input: must not be NULL", .device_output = array);
    assert_copy_refused("output is set too", .input = host, .output = host, .device_output = array);
    assert_copy_refused("rows", .input = host, .device_output = array, .rows = 1);
    assert_copy_refused("another client", .input = host, .device_output = foreign);
    assert_copy_refused("FFTD_NO_OUTCOME", .input = host, .device_output = array,
                        .flags = FFTD_NO_OUTCOME);
    assert_error(fftd_submit_copy(NULL, JOB(.input = host), NULL), FFTD_INVALID, "client");

    fftd_plan *plan = support_plan(client, "rfft f32 2 form=power");
    assert_error(fftd_submit(plan, JOB(.device_input = foreign, .output = host), NULL),
                 FFTD_INVALID, "device_input: belongs to another client");
    assert_error(fftd_submit(plan,
                             JOB(.device_input = array, .output = host, .flags = FFTD_NO_OUTCOME),
                             NULL),
                 FFTD_INVALID, "FFTD_NO_OUTCOME");
    assert_holds(array, 1, 2);
    assert_no_outcome_left(client);
    fftd_close(other);
}

/* The wrong step comes second, after a right one. */
static int submit_after(fftd_client *client, const fftd_device_array *array, struct fftd_step wrong)
{
    wrong.size = wrong.size ? wrong.size : sizeof wrong;
    struct fftd_step list[] = { { .size = sizeof wrong, .output = array, .expression = "0" },
                                wrong };
    struct fftd_steps steps = { .size = sizeof steps, .steps = list, .count = 2 };
    return fftd_submit_steps(client, &steps, NULL);
}
#define assert_step_refused(words, ...)                                                            \
    assert_error(submit_after(client, array, (struct fftd_step){ __VA_ARGS__ }), FFTD_INVALID,     \
                 "steps[1]: " words)

CLIENT_TEST(a_wrong_step_is_named)
{
    fftd_client *other = support_client();
    fftd_device_array *array = device_floats(client, 2, (float[]){ 1, 2 });
    struct fftd_spec spec = support_spec("rfft f32 2 form=power"), blank = { .size = sizeof blank };
    struct fftd_operand foreign = { .array = device_floats(other, 2, NULL) }, odd = { .dtype = 99 };
    assert_step_refused("size", .size = 16, .output = array);
    assert_step_refused("output", .expression = "1");
    assert_step_refused("spec or expression", .output = array);
    assert_step_refused("input", .output = array, .spec = &spec);
    assert_step_refused("transform", .output = array, .spec = &blank, .input = array);
    assert_step_refused("spec: a transform", .output = array, .spec = &spec, .expression = "1");
    assert_step_refused("expression", .output = array, .expression = "a", .input = array);
    assert_step_refused("operands", .output = array, .expression = "a", .operand_count = 1);
    assert_step_refused("operand_count", .output = array, .expression = "a", .operand_count = 17);
    assert_step_refused("operands: belongs to another", .output = array, .expression = "a",
                        .operands = &foreign, .operand_count = 1);
    assert_step_refused("a scalar's dtype", .output = array, .expression = "a", .operands = &odd,
                        .operand_count = 1);
    assert_step_refused("reduce", .output = array, .expression = "1", .reduce = 99);
    assert_step_refused("axis_count", .output = array, .expression = "1", .axis_count = 9);
    assert_step_refused("axis_count", .output = array, .expression = "1", .axes = { 1 });

    struct fftd_steps steps = { .size = sizeof steps, .count = 1 };
    assert_error(fftd_submit_steps(client, &steps, NULL), FFTD_INVALID, "must not be NULL");
    steps.count = FFTD_MAX_STEPS + 1;
    assert_error(fftd_submit_steps(client, &steps, NULL), FFTD_INVALID, "count");
    steps.flags = FFTD_TIMED;
    assert_error(fftd_submit_steps(client, &steps, NULL), FFTD_INVALID, "flags");
    assert_error(fftd_submit_steps(client, NULL, NULL), FFTD_INVALID, "steps");
    assert_error(fftd_submit_steps(NULL, &steps, NULL), FFTD_INVALID, "client");
    assert_holds(array, 1, 2);
    assert_no_outcome_left(client);
    fftd_close(other);
}

CLIENT_TEST(steps_must_fit_a_frame)
{
    fftd_device_array *array = device_floats(client, 2, NULL);
    fftd_device_array *reversed = device_slice(array, 1, 2, -1);
    struct fftd_operand operands[FFTD_MAX_OPERANDS];
    static struct fftd_step list[FFTD_MAX_STEPS];
    for (int i = 0; i < FFTD_MAX_OPERANDS; i++)
        operands[i] = (struct fftd_operand){ .array = reversed };
    for (int i = 0; i < FFTD_MAX_STEPS; i++)
        list[i] = (struct fftd_step){ .size = sizeof *list,
                                      .output = reversed,
                                      .expression = "p + 1",
                                      .operands = operands,
                                      .operand_count = FFTD_MAX_OPERANDS };
    struct fftd_steps steps = {
        .size = sizeof steps, .steps = list, .count = FFTD_MAX_STEPS, .flags = FFTD_NO_OUTCOME
    };
    assert_error(fftd_submit_steps(client, &steps, NULL), FFTD_TOO_LARGE, "submit fewer");
    while (fftd_submit_steps(client, &steps, NULL) == FFTD_TOO_LARGE)
        steps.count--;
    assert_in_range(steps.count, FFTD_MAX_STEPS / 2, FFTD_MAX_STEPS);
    assert_holds(array, (float)steps.count, (float)steps.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_CASE(a_wrong_array_is_named), CLIENT_CASE(a_view_stays_within_its_array),
        CLIENT_CASE(a_wrong_job_is_named),   CLIENT_CASE(a_wrong_step_is_named),
        CLIENT_CASE(steps_must_fit_a_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
