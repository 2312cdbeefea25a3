/* fftd_submit_steps(). It checks what encoding needs, and leaves the rest to the daemon. */
#include <inttypes.h>
#include <string.h>

#include "client/library/calls/device_job.h"
#include "client/library/calls/public_spec.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/spec_codec.h"

#define MOST_HANDLES (FFTD_MAX_STEPS * (FFTD_MAX_OPERANDS + 1))

static int refuse_count(const char *field, uint64_t count, int most)
{
    return fault_set(error_latest(), FAULT_INVALID, "%s: %" PRIu64 " is over %d", field, count,
                     most);
}

/* Like a spec's own filter, it gives the spec its defaults. */
static int apply_filter(struct spec *spec, const struct view *filter)
{
    if (!spec->filter_dtype)
        spec->filter_dtype = filter->dtype;
    if (spec->filter_rank)
        return 0;
    if (filter->rank > ARRAY_MAX_RANK)
        return refuse_count("the filter's rank", filter->rank, ARRAY_MAX_RANK);
    spec->filter_rank = filter->rank;
    memcpy(spec->filter_shape, filter->shape, sizeof spec->filter_shape);
    return 0;
}

static int draft_transform(struct draft *draft, const struct fftd_step *step)
{
    if (step->expression || step->operand_count || step->reduce || step->axis_count)
        return fault_set(error_latest(), FAULT_INVALID,
                         "spec: a transform takes no expression, operands, reduce or axes");
    if (!step->input)
        return error_null("input");
    struct spec spec;
    struct layout layout;
    struct arrays arrays;
    if (public_spec_copy(step->spec, &spec, &arrays) ||
        (step->filter && apply_filter(&spec, &step->filter->view)) ||
        spec_resolve(&spec, &layout, error_latest()) ||
        draft_view(draft, "device_input", "input", step->input) ||
        draft_view(draft, "device_filter", "filter", step->filter))
        return error_latest()->code;
    if (step->filter)
        arrays.of[RESIDENT_FILTER] = NULL;
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (draft_array(draft, resident_key(role), array_field(role), arrays.of[role]))
            return FAULT_INVALID;
    spec_encode(&spec, &draft->writer);
    return 0;
}

static int draft_operand(struct draft *draft, const struct fftd_operand *operand)
{
    struct writer *writer = &draft->writer;
    if (operand->array)
        return draft_view(draft, NULL, "operands", operand->array);
    if (operand->dtype >= DTYPE_COUNT)
        return refuse_count("a scalar's dtype", operand->dtype, DTYPE_COUNT - 1);
    writer_begin_map(writer, NULL);
    writer_double(writer, "real", operand->real);
    if (operand->imag != 0 || (operand->dtype && dtype_is_complex((uint32_t)operand->dtype)))
        writer_double(writer, "imag", operand->imag);
    if (operand->dtype)
        writer_text(writer, "dtype", dtype_names[operand->dtype]);
    writer_end(writer);
    return 0;
}

static int draft_reduction(struct writer *writer, const struct fftd_step *step)
{
    if (step->reduce >= REDUCE_COUNT)
        return refuse_count("reduce", step->reduce, REDUCE_COUNT - 1);
    if (step->axis_count > FFTD_MAX_RANK)
        return refuse_count("axis_count", step->axis_count, FFTD_MAX_RANK);
    /* Ignoring them would reduce the wrong axes for a caller who forgot the count. */
    for (uint64_t i = step->axis_count; i < FFTD_MAX_RANK; i++)
        if (step->axes[i])
            return fault_set(error_latest(), FAULT_INVALID,
                             "axis_count: is %" PRIu64 ", but axes[%" PRIu64 "] is set",
                             step->axis_count, i);
    if (step->reduce)
        writer_text(writer, "reduce", reduce_names[step->reduce]);
    if (step->axis_count) {
        writer_begin_array(writer, "axes");
        for (uint64_t i = 0; i < step->axis_count; i++)
            writer_i64(writer, NULL, step->axes[i]);
        writer_end(writer);
    }
    return 0;
}

static int draft_expression(struct draft *draft, const struct fftd_step *step)
{
    if (!step->expression)
        return fault_set(error_latest(), FAULT_INVALID, "spec or expression: one must be set");
    if (step->input || step->filter)
        return fault_set(error_latest(), FAULT_INVALID,
                         "expression: takes operands, and no input or filter");
    if (step->operand_count > FFTD_MAX_OPERANDS)
        return refuse_count("operand_count", step->operand_count, FFTD_MAX_OPERANDS);
    if (step->operand_count && !step->operands)
        return error_null("operands");
    writer_text(&draft->writer, "expression", step->expression);
    if (step->operand_count) {
        writer_begin_array(&draft->writer, "operands");
        for (uint32_t i = 0; i < step->operand_count; i++)
            if (draft_operand(draft, &step->operands[i]))
                return FAULT_INVALID;
        writer_end(&draft->writer);
    }
    return draft_reduction(&draft->writer, step);
}

static int draft_step(struct draft *draft, const struct fftd_step *given, size_t size)
{
    struct fftd_step step;
    if (given->size != size)
        return fault_set(error_latest(), FAULT_INVALID, "size: is %zu, but the first step's is %zu",
                         given->size, size);
    if (sized_read(&step, sizeof step, given, "step"))
        return FAULT_INVALID;
    if (!step.output)
        return error_null("output");
    writer_begin_map(&draft->writer, NULL);
    if (draft_view(draft, "device_output", "output", step.output) ||
        (step.spec ? draft_transform : draft_expression)(draft, &step))
        return error_latest()->code;
    writer_end(&draft->writer);
    return 0;
}

static int draft_steps(struct draft *draft, const struct fftd_steps *given)
{
    if (given->count > FFTD_MAX_STEPS)
        return refuse_count("count", given->count, FFTD_MAX_STEPS);
    if (given->count && !given->steps)
        return error_null("steps.steps");
    if (given->repeats > 1)
        writer_u64(&draft->writer, "repeats", given->repeats);
    writer_begin_array(&draft->writer, "steps");
    for (uint64_t i = 0; i < given->count; i++) {
        size_t size = given->steps->size;
        int code = draft_step(draft, (const void *)((const char *)given->steps + i * size), size);
        if (code)
            return fault_set(error_latest(), code, "steps[%" PRIu64 "]: %s", i, fftd_last_error());
    }
    writer_end(&draft->writer);
    return 0;
}

int fftd_submit_steps(fftd_client *client, const struct fftd_steps *steps, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!client)
        return error_null("client");
    struct fftd_steps given;
    if (sized_read(&given, sizeof given, steps, "steps") ||
        job_check_order(given.flags, FFTD_NO_WAIT | FFTD_MORE | FFTD_NO_OUTCOME, given.priority))
        return FAULT_INVALID;
    struct fftd_job order = { .flags = given.flags,
                              .context = given.context,
                              .priority = given.priority };
    struct handle *handles[MOST_HANDLES];
    struct draft draft;
    draft_begin(&draft, client, handles);
    int code = draft_steps(&draft, &given);
    if (!code)
        code = client_enter(client);
    if (!code)
        code = job_submit_and_leave(
            client, device_job_create(DEVICE_STEPS, &draft, &order, (struct layout){ 0 }), &order,
            id);
    draft_release(&draft);
    return code;
}
