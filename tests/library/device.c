#include "tests/library/device.h"

fftd_device_array *device_floats(fftd_client *client, uint64_t count, const float *values)
{
    fftd_device_array *array;
    assert_ok(fftd_device_create(client, FFTD_F32, 1, &count, &array));
    if (values)
        assert_ok(fftd_device_write(array, values));
    return array;
}

fftd_device_array *device_slice(const fftd_device_array *array, int64_t offset, uint64_t count,
                                int64_t stride)
{
    fftd_device_array *view;
    assert_ok(fftd_device_view(array, offset, 1, &count, &stride, &view));
    return view;
}

void device_check(const fftd_device_array *array, const float *wanted, size_t bytes,
                  const char *file, int line)
{
    float *found = memset(malloc(bytes), 0xff, bytes);
    support_check(fftd_device_read(array, found), FFTD_OK, "", file, line);
    for (size_t i = 0; i < bytes / sizeof *found; i++)
        if (found[i] != wanted[i]) {
            print_error("%s:%d: element %zu is %g, and not %g\n", file, line, i, found[i],
                        wanted[i]);
            _fail(file, line);
        }
    free(found);
}

int device_try(fftd_client *client, struct assignment assignment, uint64_t *id)
{
    struct fftd_step step = {
        .size = sizeof step,
        .output = assignment.output,
        .expression = assignment.expression,
        .operands = (struct fftd_operand[]){ { .array = assignment.a }, { .real = assignment.b } },
        .operand_count = 2,
    };
    struct fftd_steps steps = { .size = sizeof steps,
                                .steps = &step,
                                .count = 1,
                                .repeats = assignment.repeats,
                                .flags = assignment.flags,
                                .priority = assignment.priority };
    return fftd_submit_steps(client, &steps, id);
}

uint64_t device_submit(fftd_client *client, struct assignment assignment)
{
    uint64_t id;
    assert_ok(device_try(client, assignment, &id));
    return id;
}

uint64_t device_block(fftd_client *client)
{
    fftd_device_array *counter = device_floats(client, 1, NULL);
    uint64_t id = device_assign(client, counter, "a + 1", counter, .repeats = ENDLESS);
    fftd_device_destroy(counter);
    return id;
}

void device_cancel(fftd_client *client, uint64_t id)
{
    assert_ok(fftd_cancel(client, id));
    assert_error(fftd_wait(client, id, PATIENCE_MS, NULL), FFTD_CANCELLED, "");
}
