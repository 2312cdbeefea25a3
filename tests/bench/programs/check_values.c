#include "tests/bench/programs/check_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/programs/program.h"

#define TOLERANCE 5e-6

struct values_check {
    struct check base;
    const struct arrays *outputs;
    struct expected_values expected;
    double typical; /* the mean magnitude */
};

static float *result_in(const struct values_check *check, uint64_t buffer)
{
    return (void *)check->outputs->at[buffer];
}

static void check_value(struct values_check *check, uint64_t buffer, uint64_t index)
{
    const struct expected_values *expected = &check->expected;
    double value = expected->values[(buffer - expected->first_buffer) * expected->count + index];
    double error = fabs(result_in(check, buffer)[index] - value) / check->typical;
    program_judge(error, TOLERANCE, "value", index);
    check->base.worst_error = fmax(check->base.worst_error, error);
}

static void check_all(struct check *base)
{
    struct values_check *check = (struct values_check *)base;
    for (uint64_t buffer = check->expected.first_buffer; buffer < check->outputs->count; buffer++) {
        for (uint64_t i = 0; i < check->expected.count; i++)
            check_value(check, buffer, i);
        base->checked++;
    }
}

/* The spot is in the middle, where a convolution depends on every tap. */
static void poison_spot(struct check *base, uint64_t buffer)
{
    const struct values_check *check = (struct values_check *)base;
    memset(result_in(check, buffer) + check->expected.count / 2, SAMPLES_POISON_BYTE,
           sizeof(float));
}

static void check_spot(struct check *base, uint64_t buffer)
{
    struct values_check *check = (struct values_check *)base;
    if (buffer >= check->expected.first_buffer)
        check_value(check, buffer, check->expected.count / 2);
}

static void destroy(struct check *base)
{
    struct values_check *check = (struct values_check *)base;
    free(check->expected.values);
    free(check);
}

struct check *check_values_create(const struct workload *workload, struct expected_values expected)
{
    struct values_check *check = program_allocate(1, sizeof *check);
    check->base = (struct check){
        .all = check_all, .poison_spots = poison_spot, .spots = check_spot, .destroy = destroy
    };
    check->outputs = &workload->outputs;
    check->expected = expected;
    for (uint64_t i = 0; i < expected.count; i++)
        check->typical += fabs(expected.values[i]) / (double)expected.count;
    return &check->base;
}
