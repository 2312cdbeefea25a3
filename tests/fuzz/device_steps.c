#include "tests/fuzz/device_steps.h"

#include "protocol/common/macros.h"
#include "protocol/spec_codec.h"
#include "tests/fuzz/expressions.h"
#include "tests/fuzz/specs.h"

#define MOST_REPEATS 4

enum slot { INPUT, OUTPUT, FILTER, SLOTS };

/* A handle is the id of the request that made it, so 0 is none. */
struct array {
    uint64_t handle;
    uint32_t dtype, rank;
    uint64_t shape[SPEC_MAX_RANK];
};

static struct talk *talk;
static struct writer *writer;
static struct choices *choices;
static struct array arrays[SLOTS];
static uint64_t sequence, first_id_of_run;

void device_steps_begin(struct talk *opened, struct choices *given)
{
    talk = opened;
    writer = &talk->writer;
    choices = given;
    memset(arrays, 0, sizeof arrays);
    sequence = first_id_of_run = 0;
}

static void make_array(enum slot slot, uint32_t dtype, const uint64_t *shape, uint32_t rank)
{
    struct array *array = &arrays[slot];
    if (array->handle)
        steps_send_naming("free", "handle", array->handle);
    *array = (struct array){ talk_begin_handle(talk, "device_array"), dtype, rank, { 0 } };
    memcpy(array->shape, shape, rank * sizeof *shape);
    writer_text(writer, "dtype", dtype_names[dtype]);
    writer_u64s(writer, "shape", shape, rank);
    talk_send(talk, 0, -1);
    if (!choose_rarely(choices, 32))
        steps_settle();
}

/* Rarely a packed one, since those are refused. */
static uint32_t choose_dtype(void)
{
    uint32_t dtype = 1 + choose(choices, DTYPE_COUNT - 1);
    return dtype_is_packed(dtype) && !choose_rarely(choices, 8) ? DTYPE_F32 : dtype;
}

/* All of one shape, so that most expressions on them run. */
static void make_arrays(void)
{
    uint64_t shape[SPEC_MAX_RANK];
    uint32_t rank = 1 + choose(choices, choose_rarely(choices, 8) ? SPEC_MAX_RANK : 3);
    for (uint32_t dim = 0; dim < rank; dim++)
        shape[dim] = choose_rarely(choices, 64)
                         ? choose_edge(choices)
                         : 1 + choose(choices, rank == 1 ? 256 : 40 / rank / rank + 2);
    for (enum slot slot = 0; slot < SLOTS; slot++) {
        bool is_any = slot != OUTPUT || choose_rarely(choices, 4);
        make_array(slot, is_any ? choose_dtype() : DTYPE_CF32 + choose(choices, 2), shape, rank);
    }
}

/* In Fortran's order, with some dimensions reversed or broadcast; rarely beyond the array. */
static void write_strides(const struct array *array)
{
    uint64_t offset = 0, stride = 1;
    writer_begin_array(writer, "strides");
    for (uint32_t dim = 0; dim < array->rank; stride *= array->shape[dim++]) {
        unsigned way = choose(choices, 32);
        uint64_t size = way == 31 ? choose_edge(choices) : way == 30 ? 0 : stride;
        offset += way % 2 ? stride * (array->shape[dim] - 1) : 0;
        writer_i64(writer, NULL, (int64_t)(way % 2 ? -size : size));
    }
    writer_end(writer);
    writer_u64(writer, "offset", choose_rarely(choices, 32) ? choose_edge(choices) : offset);
}

/* False if it names another handle in place of the array's. */
static bool write_view(const char *key, const struct array *array, bool needs_shape)
{
    writer_begin_map(writer, key);
    uint64_t handle = choose_rarely(choices, 64) ? steps_choose_id() : array->handle;
    writer_u64(writer, "array", handle);
    bool is_strided = choose_rarely(choices, 3);
    if (is_strided || needs_shape)
        writer_u64s(writer, "shape", array->shape, array->rank);
    if (is_strided)
        write_strides(array);
    writer_end(writer);
    return handle == array->handle;
}

/* After a `busy`, the daemon waits for that number again. */
static void write_sequence(struct sent *request)
{
    for (uint64_t id = first_id_of_run; id < talk->request_count; id++) {
        const struct sent *earlier = &talk->requests[id];
        if (earlier->is_on_device && earlier->was_busy) {
            sequence = earlier->sequence;
            first_id_of_run = talk->request_count - 1;
            break;
        }
    }
    request->is_job = request->is_on_device = true;
    request->sequence = sequence;
    writer_u64(writer, "sequence", choose_rarely(choices, 64) ? steps_choose_id() : sequence++);
}

static void copy(void)
{
    const struct array *array = &arrays[choose(choices, SLOTS)];
    uint64_t bytes = 0;
    struct fault fault;
    spec_array_bytes("shape", array->dtype, array->shape, array->rank, &bytes, &fault);
    bool is_upload = choose(choices, 2);
    struct sent *request = talk_begin(talk, "copy");
    write_sequence(request);
    if (!write_view(is_upload ? "device_output" : "device_input", array, false) && !is_upload)
        bytes = TALK_ANY_BYTES;
    steps_send_job(request, is_upload ? bytes : STEPS_ON_DEVICE,
                   is_upload ? STEPS_ON_DEVICE : bytes);
}

static void write_operand(void)
{
    if (!choose_rarely(choices, 4)) {
        write_view(NULL, &arrays[choose(choices, 2) ? FILTER : choose_rarely(choices, 8)], false);
        return;
    }
    writer_begin_map(writer, NULL);
    writer_double(writer, "real", (double)choose_edge(choices));
    if (choose_rarely(choices, 4))
        writer_double(writer, "imag", -(double)choose_edge(choices));
    if (choose_rarely(choices, 4))
        writer_text(writer, "dtype", dtype_names[choose_dtype()]);
    writer_end(writer);
}

static void write_reduction(struct array *output)
{
    writer_text(writer, "reduce", reduce_names[choose(choices, REDUCE_COUNT)]);
    writer_begin_array(writer, "axes");
    for (uint32_t dim = 0; dim < output->rank; dim++) {
        if (choose(choices, 2))
            continue;
        writer_i64(writer, NULL, choose_rarely(choices, 32) ? (int64_t)choose_edge(choices) : dim);
        output->shape[dim] = 1;
    }
    writer_end(writer);
}

static void write_expression(void)
{
    unsigned operands = choose_rarely(choices, 32) ? choose(choices, 18) : 1 + choose(choices, 3);
    struct array output = arrays[OUTPUT];
    writer_text(writer, "expression", expression_choose(choices, operands).text);
    writer_begin_array(writer, "operands");
    while (operands-- > 0)
        write_operand();
    writer_end(writer);
    bool reduces = choose_rarely(choices, 3);
    if (reduces)
        write_reduction(&output);
    write_view("device_output", &output, reduces);
}

static void send_steps(struct sent *request)
{
    if (choose_rarely(choices, 2)) {
        uint64_t repeats =
            choose_rarely(choices, 32) ? choose_edge(choices) : 1 + choose(choices, MOST_REPEATS);
        talk->is_unruly |= repeats > MOST_REPEATS;
        writer_u64(writer, "repeats", repeats);
    }
    write_sequence(request);
    talk_send(talk, 0, -1);
}

static void evaluate(void)
{
    struct sent *request = talk_begin(talk, "steps");
    writer_begin_array(writer, "steps");
    for (unsigned left = (1 + choose(choices, 4)) % 4; left > 0; left--) {
        writer_begin_map(writer, NULL);
        write_expression();
        writer_end(writer);
    }
    writer_end(writer);
    send_steps(request);
}

/* As a step, or as a `run` that may have one side on the host. */
static void transform(void)
{
    struct spec spec = spec_choose(choices, false), resolved = spec;
    struct layout layout;
    struct fault fault;
    if (spec_resolve(&resolved, &layout, &fault))
        return;
    talk->is_unruly |= spec_is_heavy(&resolved);
    make_array(INPUT, spec.dtype, spec.shape, spec.rank);
    make_array(OUTPUT, layout.dtype, layout.shape, layout.rank);
    if (spec.filter_rank)
        make_array(FILTER, resolved.filter_dtype, spec.filter_shape, spec.filter_rank);
    struct residents residents = steps_make_residents(&resolved, false);
    enum { STEP, RUN, FROM_HOST, TO_HOST, WAYS } way = choose(choices, WAYS);
    struct sent *request = talk_begin(talk, way == STEP ? "steps" : "run");
    if (way == STEP) {
        writer_begin_array(writer, "steps");
        writer_begin_map(writer, NULL);
    }
    spec_encode(&spec, writer);
    steps_write_residents(residents);
    if (way != FROM_HOST)
        write_view("device_input", &arrays[INPUT], false);
    if (way != TO_HOST)
        write_view("device_output", &arrays[choose_rarely(choices, 8) ? INPUT : OUTPUT], false);
    if (spec.filter_rank)
        write_view("device_filter", &arrays[FILTER], false);
    if (way == STEP) {
        writer_end(writer);
        writer_end(writer);
        send_steps(request);
        return;
    }
    write_sequence(request);
    steps_send_job(request, way == FROM_HOST ? layout.input_bytes : STEPS_ON_DEVICE,
                   way == TO_HOST ? layout.output_bytes : STEPS_ON_DEVICE);
}

void device_steps_take_one(void)
{
    static void (*const steps[])(void) = { evaluate, evaluate, evaluate,  evaluate,
                                           copy,     copy,     transform, make_arrays };
    if (!arrays[FILTER].handle)
        make_arrays();
    steps[choose(choices, COUNT_OF(steps))]();
}
