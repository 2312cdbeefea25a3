#include "daemon/wire/decode_device.h"

#include <string.h>

#include "daemon/session/ordered_job.h"
#include "protocol/common/macros.h"
#include "protocol/fields.h"
#include "protocol/spec_codec.h"

#define MOST_STEPS 128

#define OPERAND_FIELD(name, kind, member)                                                          \
    .key = (name), .type = (kind), .offset = offsetof(struct operand_request, member)

/* A view has the first four. */
static const struct field operand_fields[] = {
    { OPERAND_FIELD("array", FIELD_U64, view.array) },
    { OPERAND_FIELD("offset", FIELD_U64, view.view.offset) },
    { OPERAND_FIELD("shape", FIELD_SIZES, view.view.shape), .capacity = SPEC_MAX_RANK,
      .count_offset = offsetof(struct operand_request, view.view.rank) },
    { OPERAND_FIELD("strides", FIELD_STRIDES, view.view.strides), .capacity = SPEC_MAX_RANK,
      .count_offset = offsetof(struct operand_request, view.stride_count) },
    { OPERAND_FIELD("real", FIELD_REAL, value.re) },
    { OPERAND_FIELD("imag", FIELD_REAL, value.im) },
    { OPERAND_FIELD("dtype", FIELD_NAME, dtype), .names = dtype_names, .capacity = DTYPE_COUNT },
};
#define VIEW_FIELDS 4

static int read_operand(const char *key, const msgpack_object *map, bool may_be_scalar,
                        struct operand_request *operand, struct fault *fault)
{
    const struct field_table table = { operand_fields,
                                       may_be_scalar ? COUNT_OF(operand_fields) : VIEW_FIELDS };
    uint64_t present = 0;
    *operand = (struct operand_request){ 0 };
    if (map->type != MSGPACK_OBJECT_MAP)
        return fault_set(fault, FAULT_INVALID, "%s: each must be a map", key);
    int code = fields_read(table, map, operand, &present, fault);
    operand->view.is_given = !may_be_scalar || present % FIELD_BIT(VIEW_FIELDS);
    if (code || (operand->view.is_given && fields_require(table, FIELD_BIT(0), present, fault)))
        return fault_set(fault, fault->code, "%s: %s", key, fault->message);
    if (operand->view.is_given && present >= FIELD_BIT(VIEW_FIELDS))
        return fault_set(fault, FAULT_INVALID, "%s: each is an array or a scalar, not both", key);
    return 0;
}

static int read_view(const char *key, const msgpack_object *map, struct view_request *view,
                     struct fault *fault)
{
    struct operand_request operand = { 0 };
    int code = map ? read_operand(key, map, false, &operand, fault) : 0;
    *view = operand.view;
    return code;
}

int decode_views(const struct view_maps *maps, struct view_requests *views, struct fault *fault)
{
    if (read_view("device_input", maps->input, &views->input, fault) ||
        read_view("device_output", maps->output, &views->output, fault))
        return fault->code;
    return read_view("device_filter", maps->filter, &views->filter, fault);
}

/* What a step's map holds, before its inner maps are read. */
struct step_map {
    struct view_maps views;
    const msgpack_object *spec, *operands;
    struct array_requests arrays;
    msgpack_object_str expression;
    uint32_t reduce, axis_count;
    int32_t axes[SPEC_MAX_RANK];
};

/* A transform's come first, and an expression's last. */
enum step_key {
    KEY_SPEC,
    KEY_INPUT,
    KEY_DEVICE_FILTER,
    KEY_FILTER, /* these three are in the order of their roles */
    KEY_WINDOW,
    KEY_TUNING,
    KEY_OUTPUT,
    KEY_EXPRESSION,
    KEY_OPERANDS,
    KEY_REDUCE,
    KEY_AXES
};

#define STEP_FIELD(name, kind, member)                                                             \
    .key = (name), .type = (kind), .offset = offsetof(struct step_map, member)

static const struct field step_fields[] = {
    [KEY_SPEC] = { STEP_FIELD("spec", FIELD_MAP, spec) },
    [KEY_INPUT] = { STEP_FIELD("device_input", FIELD_MAP, views.input) },
    [KEY_DEVICE_FILTER] = { STEP_FIELD("device_filter", FIELD_MAP, views.filter) },
    [KEY_FILTER] = { STEP_FIELD("filter", FIELD_U64, arrays.handles[RESIDENT_FILTER]) },
    [KEY_WINDOW] = { STEP_FIELD("window", FIELD_U64, arrays.handles[RESIDENT_WINDOW]) },
    [KEY_TUNING] = { STEP_FIELD("tuning", FIELD_U64, arrays.handles[RESIDENT_TUNING]) },
    [KEY_OUTPUT] = { STEP_FIELD("device_output", FIELD_MAP, views.output) },
    [KEY_EXPRESSION] = { STEP_FIELD("expression", FIELD_TEXT, expression) },
    [KEY_OPERANDS] = { STEP_FIELD("operands", FIELD_LIST, operands) },
    [KEY_REDUCE] = { STEP_FIELD("reduce", FIELD_NAME, reduce), .names = reduce_names,
                     .capacity = REDUCE_COUNT },
    [KEY_AXES] = { STEP_FIELD("axes", FIELD_AXES, axes), .capacity = SPEC_MAX_RANK,
                   .count_offset = offsetof(struct step_map, axis_count) },
};
static const struct field_table step_table = { step_fields, COUNT_OF(step_fields) };

static int check_step_keys(uint64_t present, struct fault *fault)
{
    bool is_transform = present & FIELD_BIT(KEY_SPEC);
    uint64_t foreign =
        present & (is_transform ? ~(FIELD_BIT(KEY_EXPRESSION) - 1) : FIELD_BIT(KEY_OUTPUT) - 1);
    if (is_transform == !!(present & FIELD_BIT(KEY_EXPRESSION)))
        return fault_set(fault, FAULT_INVALID, "spec, expression: a step takes one of the two");
    if (foreign)
        return fault_set(fault, FAULT_INVALID, "%s: unknown key for %s",
                         step_fields[__builtin_ctzll(foreign)].key,
                         is_transform ? "a transform" : "an expression");
    return fields_require(step_table,
                          FIELD_BIT(KEY_OUTPUT) | (is_transform ? FIELD_BIT(KEY_INPUT) : 0),
                          present, fault);
}

static int read_expression(const struct step_map *map, struct expression_request *expression,
                           struct fault *fault)
{
    expression->text = map->expression.ptr;
    expression->length = map->expression.size;
    expression->reduce = map->reduce;
    expression->axis_count = map->axis_count;
    memcpy(expression->axes, map->axes, sizeof map->axes);
    expression->operand_count = map->operands ? map->operands->via.array.size : 0;
    if (expression->operand_count > EXPRESSION_MOST_OPERANDS)
        return fault_set(fault, FAULT_INVALID, "operands: has %u entries; it takes up to %d",
                         expression->operand_count, EXPRESSION_MOST_OPERANDS);
    for (uint32_t i = 0; i < expression->operand_count; i++)
        if (read_operand("operands", &map->operands->via.array.ptr[i], true,
                         &expression->operands[i], fault))
            return fault->code;
    return 0;
}

static int read_step(const void *list, uint32_t index, struct step_request *step,
                     struct fault *fault)
{
    const msgpack_object *given = (const msgpack_object *)list + index;
    struct step_map map = { 0 };
    uint64_t present;
    if (given->type != MSGPACK_OBJECT_MAP)
        return fault_set(fault, FAULT_INVALID, "steps: each must be a map");
    if (fields_read(step_table, given, &map, &present, fault) || check_step_keys(present, fault) ||
        decode_views(&map.views, &step->views, fault))
        return fault->code;
    map.arrays.given = (present >> KEY_FILTER) % FIELD_BIT(RESIDENT_ROLES);
    step->request = (struct request){ .spec = map.spec ? &step->spec : NULL,
                                      .views = &step->views,
                                      .arrays = map.arrays };
    return map.spec ? spec_read_map(map.spec, &step->spec, fault)
                    : read_expression(&map, &step->expression, fault);
}

int decode_steps(const msgpack_object *list, struct step_list *steps, struct fault *fault)
{
    *steps = (struct step_list){ list->via.array.size, list->via.array.ptr, read_step };
    if (steps->count <= MOST_STEPS)
        return 0;
    return fault_set(fault, FAULT_INVALID, "steps: has %u entries; it takes up to %d", steps->count,
                     MOST_STEPS);
}

static void fail_output(struct session *session, const msgpack_object *map, uint64_t sequence,
                        const struct fault *fault)
{
    const uint64_t *handle = frame_find_number(frame_find(map, "device_output"), "array");
    if (handle)
        device_array_refused(session, *handle, sequence, fault);
}

void decode_refused_job(struct session *session, const struct frame *frame,
                        const struct fault *fault)
{
    const uint64_t *sequence = frame_find_number(&frame->map, "sequence");
    const msgpack_object *steps = frame_find(&frame->map, "steps");
    if (!sequence || !ordering_refused(session, *sequence, fault))
        return;
    fail_output(session, &frame->map, *sequence, fault);
    for (uint32_t i = 0; steps && steps->type == MSGPACK_OBJECT_ARRAY && i < steps->via.array.size;
         i++)
        fail_output(session, &steps->via.array.ptr[i], *sequence, fault);
}
