#include "daemon/session/device_work.h"

#include <string.h>

#include "daemon/session/plan.h"
#include "protocol/expression.h"

static int open_views(const struct request *request, struct uses *uses, struct device_views *views,
                      struct fault *fault)
{
    const struct view_requests *given = request->views;
    struct session *session = request->session;
    *views = (struct device_views){ 0 };
    bool has_filter = arrays_name(&request->arrays, RESIDENT_FILTER);
    const char *twice = given->input.is_given && request->input.is_given     ? "input"
                        : given->output.is_given && request->output.is_given ? "output"
                        : given->filter.is_given && has_filter               ? "filter"
                                                                             : NULL;
    if (twice)
        return fault_set(fault, FAULT_INVALID, "%s, device_%s: the request takes one of the two",
                         twice, twice);
    if (uses_open(uses, session, "device_input", &given->input, false, &views->input, fault) ||
        uses_open(uses, session, "device_filter", &given->filter, false, &views->filter, fault))
        return fault->code;
    return uses_open(uses, session, "device_output", &given->output, true, &views->output, fault);
}

static int check_type(const char *key, const struct device_view *given, uint32_t dtype,
                      const uint64_t *shape, uint32_t rank, struct fault *fault)
{
    const struct view *view = &given->view;
    if (!given->memory || (view->dtype == dtype && view_has_shape(view, shape, rank)))
        return 0;
    if (rank == 0)
        return fault_set(fault, FAULT_INVALID, "%s: the spec takes none", key);
    return fault_set(fault, FAULT_INVALID, "%s: is %s %s, and the spec needs %s %s", key,
                     dtype_names[view->dtype], shape_text(view->shape, view->rank).text,
                     dtype_names[dtype], shape_text(shape, rank).text);
}

static bool overlaps(const struct device_view *one, const struct device_view *other)
{
    return one->memory && one->memory == other->memory &&
           views_may_overlap(&one->view, &other->view);
}

static int check_transform(const struct spec *spec, const struct layout *layout,
                           const struct device_views *views, struct fault *fault)
{
    if (views->input.memory && spec->packet)
        return fault_set(fault, FAULT_INVALID,
                         "device_input: has no headers, so the spec cannot have packet");
    if (check_type("device_input", &views->input, spec->dtype, spec->shape, spec->rank, fault) ||
        check_type("device_output", &views->output, layout->dtype, layout->shape, layout->rank,
                   fault) ||
        check_type("device_filter", &views->filter, spec->filter_dtype, spec->filter_shape,
                   spec->filter_rank, fault))
        return fault->code;
    if (overlaps(&views->filter, &views->output))
        return fault_set(fault, FAULT_INVALID, "device_output: overlaps the filter");
    if (!overlaps(&views->input, &views->output))
        return 0;
    if (!views_are_same(&views->input.view, &views->output.view))
        return fault_set(fault, FAULT_INVALID, "device_output: partly overlaps the input");
    return spec_check_overlap(spec, layout, 0, 0, fault);
}

struct prepared *device_work_of_transform(const struct request *request, struct uses *uses,
                                          struct arrays *arrays, struct fault *fault)
{
    struct spec spec;
    struct layout layout;
    struct device_views views;
    if (plan_spec_of(request, &spec, &layout, fault) || open_views(request, uses, &views, fault) ||
        check_transform(&spec, &layout, &views, fault) ||
        arrays_open(arrays, request, &spec, fault))
        return NULL;
    return engine_prepare_on_device(request->session->service->engine, &spec, &layout, &views,
                                    fault);
}

struct prepared *device_work_of_copy(const struct request *request, struct uses *uses,
                                     struct fault *fault)
{
    struct device_views views;
    if (!request->views || request->views->input.is_given == request->views->output.is_given) {
        fault_set(fault, FAULT_INVALID, "device_input, device_output: a copy takes one of the two");
        return NULL;
    }
    if (open_views(request, uses, &views, fault))
        return NULL;
    return engine_prepare_copy(request->session->service->engine, &views, fault);
}

/* An operand that the text does not name has no say in the shape. */
static int keep_named_arrays(struct expression_order *order, struct fault *fault)
{
    const struct expression *expression = order->expression;
    uint32_t named = 0;
    for (uint32_t i = 0; i < expression->term_count; i++)
        if (expression->terms[i].source == SOURCE_ARRAY)
            named |= 1U << expression->terms[i].index;
    for (unsigned i = 0; i < EXPRESSION_MOST_OPERANDS; i++) {
        struct device_view *array = &order->arrays[i];
        if (!(named >> i & 1))
            *array = (struct device_view){ 0 };
        if (overlaps(array, &order->output) &&
            (order->reduce || !views_are_same(&array->view, &order->output.view)))
            return fault_set(fault, FAULT_INVALID, "device_output: %s operand %c",
                             order->reduce ? "of a reduction overlaps" : "partly overlaps",
                             'a' + i);
    }
    return 0;
}

struct prepared *device_work_of_expression(const struct request *request,
                                           const struct expression_request *given,
                                           struct uses *uses, struct fault *fault)
{
    struct session *session = request->session;
    struct expression expression;
    struct expression_operand operands[EXPRESSION_MOST_OPERANDS];
    struct expression_order order = { .expression = &expression,
                                      .reduce = given->reduce,
                                      .axis_count = given->axis_count };
    memcpy(order.axes, given->axes, sizeof order.axes);
    for (uint32_t i = 0; i < given->operand_count; i++) {
        const struct operand_request *operand = &given->operands[i];
        if ((operand->dtype && device_check_dtype("operands", operand->dtype, fault)) ||
            uses_open(uses, session, "operands", &operand->view, false, &order.arrays[i], fault))
            return NULL;
        operands[i] = operand->view.is_given
                          ? (struct expression_operand){ .dtype = order.arrays[i].view.dtype }
                          : (struct expression_operand){ operand->dtype, true, operand->value };
    }
    if (uses_open(uses, session, "device_output", &request->views->output, true, &order.output,
                  fault))
        return NULL;
    const struct expression_source source = { .text = given->text,
                                              .length = given->length,
                                              .operands = operands,
                                              .operand_count = given->operand_count,
                                              .output_dtype = order.output.view.dtype };
    if (expression_parse(&source, &expression, fault) || keep_named_arrays(&order, fault))
        return NULL;
    return engine_prepare_expression(session->service->engine, &order, fault);
}
