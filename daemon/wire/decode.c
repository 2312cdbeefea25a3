#include "daemon/wire/decode.h"

#include <string.h>

#include "protocol/common/macros.h"
#include "protocol/common/text.h"
#include "protocol/fields.h"
#include "protocol/spec_codec.h"

/* Every key that a request can have. */
enum request_key {
    KEY_ID,
    KEY_OP,
    KEY_PLAN,
    KEY_INPUT,
    KEY_OUTPUT,
    KEY_BYTES,
    KEY_MORE,
    KEY_SPEC,
    KEY_ROWS,
    KEY_TIMING,
    KEY_HANDLE,
    KEY_JOB,
    KEY_NAME,
    KEY_PROTOCOL,
    KEY_FILTER, /* these three are in the order of their roles */
    KEY_WINDOW,
    KEY_TUNING,
    KEY_STREAM,
    KEY_SEQUENCE,
    KEY_COUNT,
    KEY_LOST,
    KEY_FLUSH,
    KEY_FIRST,
    KEY_DTYPE,
    KEY_SHAPE,
    KEY_PRIORITY,
    KEY_DEADLINE_US,
    KEY_TOKEN,
    KEY_DUPLEX,
    KEY_WRITTEN,
    KEY_TAKEN,
    KEY_DEVICE_INPUT,
    KEY_DEVICE_OUTPUT,
    KEY_DEVICE_FILTER,
    KEY_STEPS,
    KEY_REPEATS,
};

static const char *const op_names[OP_COUNT] = {
    [OP_RUN] = "run",       [OP_HELLO] = "hello",     [OP_STATUS] = "status",
    [OP_BUFFER] = "buffer", [OP_PLAN] = "plan",       [OP_CANCEL] = "cancel",
    [OP_FREE] = "free",     [OP_ARRAY] = "array",     [OP_STREAM] = "stream",
    [OP_PUSH] = "push",     [OP_WATCH] = "watch",     [OP_RING] = "ring",
    [OP_WAKE] = "wake",     [OP_ADVANCE] = "advance", [OP_DEVICE_ARRAY] = "device_array",
    [OP_COPY] = "copy",     [OP_STEPS] = "steps",
};

static const char *const priority_names[PRIORITY_COUNT] = { "normal", "high", "low" };

#define FIELD(member, kind)                                                                        \
    {                                                                                              \
        .key = #member, .type = (kind), .offset = offsetof(struct decoded, request.member)         \
    }

#define OWN_FIELD(member, kind)                                                                    \
    {                                                                                              \
        .key = #member, .type = (kind), .offset = offsetof(struct decoded, member)                 \
    }

#define ARRAY_FIELD(name, role)                                                                    \
    {                                                                                              \
        .key = (name), .type = FIELD_U64,                                                          \
        .offset = offsetof(struct decoded, request.arrays.handles[role])                           \
    }

#define VIEW_FIELD(member)                                                                         \
    {                                                                                              \
        .key = "device_" #member, .type = FIELD_MAP,                                               \
        .offset = offsetof(struct decoded, view_maps.member)                                       \
    }

static const struct field fields[] = {
    [KEY_ID] = FIELD(id, FIELD_U64),
    [KEY_OP] = { .key = "op",
                 .type = FIELD_NAME,
                 .offset = offsetof(struct decoded, request.op),
                 .names = op_names,
                 .capacity = OP_COUNT },
    [KEY_PLAN] = FIELD(plan, FIELD_U64),
    [KEY_INPUT] = OWN_FIELD(input, FIELD_MAP),
    [KEY_OUTPUT] = OWN_FIELD(output, FIELD_MAP),
    [KEY_BYTES] = FIELD(bytes, FIELD_U64),
    [KEY_MORE] = FIELD(more, FIELD_BOOL),
    [KEY_SPEC] = OWN_FIELD(spec, FIELD_MAP),
    [KEY_ROWS] = FIELD(rows, FIELD_U64),
    [KEY_TIMING] = FIELD(timing, FIELD_BOOL),
    [KEY_HANDLE] = FIELD(handle, FIELD_U64),
    [KEY_JOB] = FIELD(job, FIELD_U64),
    [KEY_NAME] = OWN_FIELD(name, FIELD_TEXT),
    [KEY_TOKEN] = OWN_FIELD(token, FIELD_TEXT),
    [KEY_PROTOCOL] = OWN_FIELD(protocol, FIELD_U64),
    [KEY_FILTER] = ARRAY_FIELD("filter", RESIDENT_FILTER),
    [KEY_WINDOW] = ARRAY_FIELD("window", RESIDENT_WINDOW),
    [KEY_TUNING] = ARRAY_FIELD("tuning", RESIDENT_TUNING),
    [KEY_STREAM] = FIELD(stream, FIELD_U64),
    [KEY_SEQUENCE] = FIELD(sequence, FIELD_U64),
    [KEY_COUNT] = FIELD(count, FIELD_U64),
    [KEY_LOST] = FIELD(lost, FIELD_U64),
    [KEY_FIRST] = FIELD(first, FIELD_U64),
    [KEY_PRIORITY] = { .key = "priority",
                       .type = FIELD_NAME,
                       .offset = offsetof(struct decoded, request.priority),
                       .names = priority_names,
                       .capacity = PRIORITY_COUNT },
    [KEY_DEADLINE_US] = { .key = "deadline_us",
                          .type = FIELD_U64,
                          .offset = offsetof(struct decoded, request.deadline_us),
                          .least = 1 },
    [KEY_DUPLEX] = FIELD(duplex, FIELD_BOOL),
    [KEY_WRITTEN] = FIELD(written, FIELD_U64),
    [KEY_TAKEN] = FIELD(taken, FIELD_U64),
    [KEY_FLUSH] = FIELD(flush, FIELD_BOOL),
    [KEY_DTYPE] = { .key = "dtype",
                    .type = FIELD_NAME,
                    .offset = offsetof(struct decoded, request.dtype),
                    .names = dtype_names,
                    .capacity = DTYPE_COUNT },
    [KEY_SHAPE] = { .key = "shape",
                    .type = FIELD_SIZES,
                    .offset = offsetof(struct decoded, request.shape),
                    .count_offset = offsetof(struct decoded, request.rank),
                    .capacity = SPEC_MAX_RANK },
    [KEY_DEVICE_INPUT] = VIEW_FIELD(input),
    [KEY_DEVICE_OUTPUT] = VIEW_FIELD(output),
    [KEY_DEVICE_FILTER] = VIEW_FIELD(filter),
    [KEY_STEPS] = OWN_FIELD(steps, FIELD_LIST),
    [KEY_REPEATS] = { .key = "repeats",
                      .type = FIELD_U64,
                      .offset = offsetof(struct decoded, request.repeats),
                      .least = 1 },
};
static const struct field_table table = { fields, COUNT_OF(fields) };

#define KEY(name) FIELD_BIT(KEY_##name)
#define JOB_KEYS (KEY(INPUT) | KEY(OUTPUT) | KEY(TIMING) | KEY(PRIORITY))
#define ARRAY_KEYS (KEY(FILTER) | KEY(WINDOW) | KEY(TUNING))
#define DEVICE_KEYS (KEY(DEVICE_INPUT) | KEY(DEVICE_OUTPUT))
#define SHARED_KEYS (KEY(OP) | KEY(BYTES) | KEY(MORE))

static const struct {
    uint64_t required, optional;
    bool takes_samples;
    bool is_notice; /* it has no id, and gets no reply */
} operations[OP_COUNT] = {
    [OP_RUN] = { .optional = KEY(SPEC) | KEY(PLAN) | KEY(ROWS) | KEY(DEADLINE_US) | KEY(DUPLEX) |
                             JOB_KEYS | ARRAY_KEYS | DEVICE_KEYS | KEY(DEVICE_FILTER) |
                             KEY(SEQUENCE),
                 .takes_samples = true },
    [OP_HELLO] = { .optional = KEY(NAME) | KEY(PROTOCOL) | KEY(TOKEN) },
    [OP_BUFFER] = { .required = KEY(HANDLE) },
    [OP_PLAN] = { .required = KEY(HANDLE) | KEY(SPEC) },
    [OP_CANCEL] = { .required = KEY(JOB) },
    [OP_FREE] = { .required = KEY(HANDLE) },
    [OP_ARRAY] = { .required = KEY(HANDLE) | KEY(DTYPE) | KEY(SHAPE), .takes_samples = true },
    [OP_STREAM] = { .required = KEY(HANDLE) | KEY(SPEC), .optional = KEY(FIRST) | ARRAY_KEYS },
    [OP_PUSH] = { .required = KEY(STREAM) | KEY(SEQUENCE),
                  .optional =
                      KEY(COUNT) | KEY(LOST) | KEY(FLUSH) | KEY(FILTER) | KEY(TUNING) | JOB_KEYS,
                  .takes_samples = true },
    [OP_DEVICE_ARRAY] = { .required = KEY(HANDLE) | KEY(DTYPE) | KEY(SHAPE) },
    [OP_COPY] = { .required = KEY(SEQUENCE),
                  .optional = KEY(DEADLINE_US) | KEY(DUPLEX) | JOB_KEYS | DEVICE_KEYS,
                  .takes_samples = true },
    [OP_STEPS] = { .required = KEY(SEQUENCE) | KEY(STEPS),
                   .optional = KEY(REPEATS) | KEY(PRIORITY) },
    [OP_WATCH] = { .required = KEY(STREAM) },
    [OP_WAKE] = { .is_notice = true },
    [OP_ADVANCE] = { .required = KEY(JOB),
                     .optional = KEY(WRITTEN) | KEY(TAKEN),
                     .is_notice = true },
};

static int check_keys(const struct request *request, uint64_t present, struct fault *fault)
{
    uint64_t id = operations[request->op].is_notice ? 0 : KEY(ID);
    if (fields_require(table, id | KEY(OP), present, fault))
        return fault->code;
    uint64_t required = id | operations[request->op].required;
    uint64_t foreign = present & ~(SHARED_KEYS | required | operations[request->op].optional);
    if (foreign)
        return fault_set(fault, FAULT_INVALID, "%s: unknown key for %s",
                         fields[__builtin_ctzll(foreign)].key, op_names[request->op]);
    if (!operations[request->op].takes_samples && (request->bytes || request->more))
        return fault_set(fault, FAULT_INVALID, "%s: %s takes no samples",
                         request->bytes ? "bytes" : "more", op_names[request->op]);
    return fields_require(table, required, present, fault);
}

static int read_place(const char *key, const msgpack_object *map, struct place *place,
                      struct fault *fault)
{
    static const struct field keys[] = {
        { .key = "buffer", .type = FIELD_U64, .offset = offsetof(struct place, buffer) },
        { .key = "offset", .type = FIELD_U64, .offset = offsetof(struct place, offset) },
        { .key = "wrap", .type = FIELD_U64, .offset = offsetof(struct place, wrap), .least = 1 },
    };
    const struct field_table place_table = { keys, COUNT_OF(keys) };
    uint64_t present;
    place->is_given = map != NULL;
    if (map && (fields_read(place_table, map, place, &present, fault) ||
                fields_require(place_table, FIELD_BIT(0), present, fault)))
        return fault_set(fault, fault->code, "%s: %s", key, fault->message);
    return 0;
}

int decode_request(const struct frame *frame, struct decoded *decoded, struct fault *fault)
{
    struct request *request = &decoded->request;
    uint64_t present;
    memset(decoded, 0, offsetof(struct decoded, spec_storage));
    if (fields_read(table, &frame->map, decoded, &present, fault) ||
        check_keys(request, present, fault) ||
        (decoded->spec && spec_read_map(decoded->spec, &decoded->spec_storage, fault)) ||
        read_place("input", decoded->input, &request->input, fault) ||
        read_place("output", decoded->output, &request->output, fault))
        return fault->code;
    if (decoded->steps && decode_steps(decoded->steps, &request->steps, fault))
        return fault->code;
    if (present & (DEVICE_KEYS | KEY(DEVICE_FILTER))) {
        request->views = &decoded->views;
        if (decode_views(&decoded->view_maps, &decoded->views, fault))
            return fault->code;
    }
    request->has_sequence = present & KEY(SEQUENCE);
    request->spec = decoded->spec ? &decoded->spec_storage : NULL;
    request->has_plan = present & KEY(PLAN);
    request->has_rows = present & KEY(ROWS);
    request->arrays.given = (present & ARRAY_KEYS) >> KEY_FILTER;
    return 0;
}

static int check_entry(unsigned op, unsigned flags, uint32_t priority, struct fault *fault)
{
    unsigned known = op == RING_PUSH ? RING_PUSH_FLAGS : RING_RUN_FLAGS;
    if (op != RING_RUN && op != RING_PUSH)
        return fault_set(fault, FAULT_INVALID, "op: a ring's entry cannot have %u", op);
    if (flags & ~known)
        return fault_set(fault, FAULT_INVALID, "flags: %#x is unknown for %s", flags & ~known,
                         op_names[op == RING_PUSH ? OP_PUSH : OP_RUN]);
    if (priority >= PRIORITY_COUNT)
        return fault_set(fault, FAULT_INVALID, "priority: %u is not 0, 1 or 2", priority);
    return 0;
}

struct array_requests decode_entry_arrays(const volatile struct ring_entry *entry, unsigned flags)
{
    struct array_requests arrays = { 0 };
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        if (!(flags & ring_residents[role].flag))
            continue;
        arrays.given |= 1U << role;
        arrays.handles[role] = *(const volatile uint64_t *)((const volatile char *)entry +
                                                            ring_residents[role].offset);
    }
    return arrays;
}

int decode_entry(const volatile struct ring_entry *entry, struct request *request,
                 struct fault *fault)
{
    /* Copying a constant is faster than the string instruction that zeroing compiles to. */
    static const struct request blank = {
        .input.is_given = true, .output.is_given = true, .is_brief = true, .descriptor = -1
    };
    unsigned op = entry->op, flags = entry->flags;
    *request = blank;
    request->id = entry->id;
    request->priority = entry->priority;
    request->input.buffer = entry->input_buffer;
    request->input.offset = entry->input_offset;
    request->output.buffer = entry->output_buffer;
    request->output.offset = entry->output_offset;
    if (op == RING_PUSH) {
        request->op = OP_PUSH;
        request->stream = entry->subject;
        request->sequence = entry->sequence;
        request->count = entry->count;
        request->lost = entry->lost;
        request->flush = flags & RING_FLUSHES;
    } else {
        request->op = OP_RUN;
        request->has_plan = true;
        request->plan = entry->subject;
        request->deadline_us = entry->deadline_us;
        request->has_rows = flags & RING_HAS_ROWS;
        request->rows = request->has_rows ? entry->rows : 0;
    }
    request->arrays = decode_entry_arrays(entry, flags);
    return check_entry(op, flags, request->priority, fault);
}

bool decode_has_op(const struct frame *frame, enum op op)
{
    const msgpack_object *name = frame_find(&frame->map, "op");
    return name && name->type == MSGPACK_OBJECT_STR &&
           text_equals(name->via.str.ptr, name->via.str.size, op_names[op]);
}

int decode_continuation(const struct frame *frame, struct fault *fault)
{
    static const struct field keys[] = { FIELD(id, FIELD_U64), FIELD(bytes, FIELD_U64),
                                         FIELD(more, FIELD_BOOL) };
    struct decoded ignored;
    uint64_t present;
    if (frame_find(&frame->map, "error"))
        return fault_set(fault, FAULT_CANCELLED, "the client withdrew the request");
    return fields_read((struct field_table){ keys, COUNT_OF(keys) }, &frame->map, &ignored,
                       &present, fault);
}
