#include "tests/fuzz/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/common/macros.h"
#include "protocol/cursor.h"
#include "protocol/spec_codec.h"
#include "tests/fuzz/device_steps.h"
#include "tests/fuzz/own_daemon.h"
#include "tests/fuzz/specs.h"

#define MOST_STEPS 24
#define FIRST_DEVICE_STEP 100
#define SLOTS 2
#define WRAP_UNIT UINT64_C(4096)

/* A handle is the id of the request that made it, so 0 is none. */
struct thing {
    uint64_t handle, sequence;
    struct spec spec;
    struct cursor cursor;
};

static struct talk *talk;
static struct writer *writer;
static struct choices *choices;
static struct script {
    struct thing buffers[SLOTS], plans[SLOTS], streams[SLOTS];
    uint64_t unfinished_id, unfinished_bytes;
} script;

uint64_t steps_choose_id(void)
{
    return talk->request_count - 1 - choose(choices, 8) % talk->request_count;
}

static void finish_samples(void)
{
    if (!script.unfinished_id)
        return;
    writer_begin_frame(writer, &script.unfinished_id);
    if (choose_rarely(choices, 8))
        writer_error(writer, &(struct fault){ FAULT_FAILED, "given up" });
    talk_send(talk, script.unfinished_bytes + choose_rarely(choices, 32), -1);
    script.unfinished_id = 0;
}

/* Some requests get only their first frame now, so that other steps come between. */
static void send_samples(uint64_t bytes)
{
    if (choose_rarely(choices, 64))
        bytes = choose_edge(choices);
    if (!script.unfinished_id && choose_rarely(choices, 8)) {
        writer_bool(writer, "more", true);
        script.unfinished_id = talk->request_count - 1;
        script.unfinished_bytes = bytes / (1 + choose(choices, 8));
        bytes -= script.unfinished_bytes;
    }
    talk_send(talk, bytes, -1);
}

void steps_settle(void)
{
    finish_samples();
    talk_settle(talk);
}

static uint64_t make_array(uint32_t dtype, const uint64_t *shape, uint32_t rank)
{
    uint64_t handle = talk_begin_handle(talk, "array"), bytes = 0;
    struct fault fault;
    spec_array_bytes("shape", dtype, shape, rank, &bytes, &fault);
    writer_text(writer, "dtype", dtype_names[dtype]);
    writer_u64s(writer, "shape", shape, rank);
    send_samples(bytes);
    steps_settle();
    return handle;
}

struct residents steps_make_residents(const struct spec *spec, bool with_filter)
{
    struct residents made = { 0 };
    uint64_t size = 0;
    if (spec->filter_rank && with_filter)
        made.handles[RESIDENT_FILTER] =
            make_array(spec->filter_dtype, spec->filter_shape, spec->filter_rank);
    for (uint32_t i = 0; spec->window == WINDOW_OWN && i < spec->axis_count; i++)
        size += spec->lengths[0] ? geometry_window_size(spec, i) : geometry_taken(spec, i);
    if (size)
        made.handles[RESIDENT_WINDOW] =
            make_array(dtype_of(false, dtype_is_double(spec->dtype)), &size, 1);
    if (spec->tunings)
        made.handles[RESIDENT_TUNING] = make_array(DTYPE_F64, &spec->tunings, 1);
    return made;
}

void steps_write_residents(struct residents residents)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (residents.handles[role])
            writer_u64(writer, resident_key(role),
                       choose_rarely(choices, 32) ? steps_choose_id() : residents.handles[role]);
}

/* Makes the arrays that the spec needs, and then starts the request that names them. */
static struct sent *begin_with_arrays(const char *op, const struct spec *spec)
{
    struct residents residents = steps_make_residents(spec, true);
    struct sent *request = talk_begin(talk, op);
    steps_write_residents(residents);
    return request;
}

static bool choose_place(const char *key, uint64_t usual_offset, uint64_t *wrap)
{
    uint64_t buffer = script.buffers[choose(choices, SLOTS)].handle;
    if (!buffer || !choose(choices, 3))
        return false;
    writer_begin_map(writer, key);
    writer_u64(writer, "buffer", choose_rarely(choices, 32) ? steps_choose_id() : buffer);
    writer_u64(writer, "offset", choose_rarely(choices, 8) ? choose_edge(choices) : usual_offset);
    if (choose_rarely(choices, 2)) {
        *wrap = choose_rarely(choices, 16) ? choose_edge(choices) : WRAP_UNIT << choose(choices, 3);
        writer_u64(writer, "wrap", *wrap);
    }
    writer_end(writer);
    return true;
}

void steps_send_job(struct sent *request, uint64_t input_bytes, uint64_t output_bytes)
{
    static const char *const priorities[] = { "normal", "high", "low" };
    struct passage *passage = &request->passage;
    bool is_input_shared =
        input_bytes == STEPS_ON_DEVICE || choose_place("input", 0, &passage->input_wrap);
    bool is_output_shared =
        output_bytes == STEPS_ON_DEVICE ||
        choose_place("output", choose_rarely(choices, 8) ? 0 : 60 * 1024, &passage->output_wrap);
    passage->input_bytes = passage->input_wrap ? input_bytes : 0;
    request->is_job = true;
    request->bytes_due = is_output_shared ? 0 : output_bytes;
    if (choose_rarely(choices, 4)) {
        writer_bool(writer, "timing", true);
        writer_text(writer, "priority", priorities[choose(choices, COUNT_OF(priorities))]);
    }
    send_samples(is_input_shared ? 0 : input_bytes);
}

static void run(void)
{
    const struct thing *plan = &script.plans[choose(choices, SLOTS)];
    bool has_plan = plan->handle && choose(choices, 3);
    struct spec spec = has_plan ? plan->spec : spec_choose(choices, false);
    struct sent *request = begin_with_arrays("run", &spec);
    struct layout layout = { 0 };
    struct fault fault;
    if (has_plan)
        writer_u64(writer, "plan", plan->handle);
    else
        spec_encode(&spec, writer);
    int code = spec_resolve(&spec, &layout, &fault);
    if (!code && choose_rarely(choices, 8)) {
        uint64_t rows = choose_rarely(choices, 16) ? choose_edge(choices) : choose(choices, 32);
        writer_u64(writer, "rows", rows);
        code = spec_set_rows(&spec, rows, &layout, &fault);
    }
    if (choose_rarely(choices, 16))
        writer_u64(writer, "deadline_us", choose_edge(choices));
    if (choose_rarely(choices, 8))
        writer_bool(writer, "duplex", true);
    talk->is_unruly |= !code && spec_is_heavy(&spec);
    steps_send_job(request, layout.input_bytes, layout.output_bytes);
}

static void make_plan(void)
{
    struct thing *plan = &script.plans[choose(choices, SLOTS)];
    plan->spec = spec_choose(choices, false);
    plan->handle = talk_begin_handle(talk, "plan");
    spec_encode(&plan->spec, writer);
    talk_send(talk, 0, -1);
    if (!choose_rarely(choices, 8))
        steps_settle();
}

static void make_buffer(void)
{
    off_t size = choose_rarely(choices, 8) ? choose(choices, 256) * 4095 : 128 * 1024;
    int memory = memfd_create("buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    CHECK(memory >= 0 && ftruncate(memory, size) == 0);
    if (size > 0 && !choose_rarely(choices, 32))
        CHECK(TEMP_FAILURE_RETRY(fallocate(memory, 0, 0, size)) == 0);
    fcntl(memory, F_ADD_SEALS, choose_rarely(choices, 16) ? choose(choices, 32) : F_SEAL_SHRINK);
    for (int times = 1 + choose_rarely(choices, 16); times > 0; times--) {
        script.buffers[choose(choices, SLOTS)].handle = talk_begin_handle(talk, "buffer");
        talk_send(talk, 0, choose_rarely(choices, 32) ? -1 : memory);
    }
    close(memory);
    if (!choose_rarely(choices, 8))
        steps_settle();
}

static void open_stream(struct thing *stream)
{
    struct fault fault;
    *stream = (struct thing){ .spec = spec_choose(choices, true) };
    uint64_t first = choose_rarely(choices, 8) ? choose_edge(choices) : 0;
    begin_with_arrays("stream", &stream->spec);
    stream->handle = talk->request_count - 1;
    writer_u64(writer, "handle", stream->handle);
    writer_u64(writer, "first", first);
    spec_encode(&stream->spec, writer);
    talk_send(talk, 0, -1);
    if (cursor_open(&stream->cursor, &stream->spec, first, &fault))
        stream->handle = 0;
    else if (!choose_rarely(choices, 16))
        steps_settle();
}

static void push(void)
{
    struct thing *stream = &script.streams[choose(choices, SLOTS)];
    if (!stream->handle || choose_rarely(choices, 16))
        open_stream(stream);
    if (!stream->handle)
        return;
    struct piece piece = { .count = choose_rarely(choices, 64) ? choose_edge(choices)
                                                               : choose(choices, 256) };
    if (stream->spec.packet || dtype_is_packed(stream->spec.dtype))
        piece.count -= choose_rarely(choices, 16) ? 0 : piece.count % 8;
    piece.lost = choose_rarely(choices, 8) ? choose_edge(choices) : 0;
    piece.flush = choose_rarely(choices, 6);
    struct advance advance = { 0 };
    struct fault fault;
    cursor_advance(&stream->cursor, &piece, &advance, &fault);
    talk->is_unruly |= advance.steps > 1024;
    struct residents replacements = { 0 };
    if ((stream->spec.filter_rank || stream->spec.tunings) && choose_rarely(choices, 4))
        replacements = steps_make_residents(&stream->spec, choose(choices, 4));
    replacements.handles[RESIDENT_WINDOW] = 0;
    struct sent *request = talk_begin(talk, "push");
    steps_write_residents(replacements);
    writer_u64(writer, "stream", stream->handle);
    writer_u64(writer, "sequence",
               choose_rarely(choices, 32) ? steps_choose_id() : stream->sequence++);
    writer_u64(writer, "count", piece.count);
    writer_u64(writer, "lost", piece.lost);
    writer_bool(writer, "flush", piece.flush);
    steps_send_job(request, advance.layout.input_bytes, TALK_ANY_BYTES);
}

void steps_send_naming(const char *op, const char *key, uint64_t value)
{
    talk_begin(talk, op)->is_awaited = strcmp(op, "watch") != 0;
    writer_u64(writer, key, value);
    talk_send(talk, 0, -1);
}

static void cancel(void)
{
    steps_send_naming("cancel", "job", steps_choose_id());
}

static void free_handle(void)
{
    steps_send_naming("free", "handle", steps_choose_id());
}

static void watch(void)
{
    steps_send_naming("watch", "stream", script.streams[choose(choices, SLOTS)].handle);
}

static void advance_jobs(void)
{
    if (!choose_rarely(choices, 3)) {
        talk_advance(talk);
        return;
    }
    static const char *const keys[] = { "written", "taken" };
    uint64_t job = steps_choose_id();
    talk->requests[job].passage.is_meddled = true;
    talk_begin_notice(talk, "advance");
    writer_u64(writer, "job", job);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (choose(choices, 2))
            writer_u64(writer, keys[i],
                       choose(choices, 2) ? choose_edge(choices)
                                          : choose(choices, 256) * UINT64_C(33));
    talk_send(talk, 0, -1);
}

static void ask_status(void)
{
    talk_begin(talk, "status");
    talk_send(talk, 0, -1);
}

static void misbehave(void)
{
    unsigned kind = choose(choices, 4);
    if (kind < 2) {
        talk->flip.at = choose(choices, 256);
        talk->flip.bits = choose(choices, 256);
        return;
    }
    size_t size;
    const uint8_t *bytes = choose_bytes(choices, &size);
    if (kind == 2)
        talk_send_raw(talk, &(uint32_t){ (uint32_t)size }, FRAME_PREFIX_BYTES);
    talk_send_raw(talk, bytes, size);
}

static void greet(bool over_tcp)
{
    if (over_tcp && choose_rarely(choices, 3))
        misbehave();
    char name[256];
    size_t size = 0;
    const uint8_t *bytes = choose_rarely(choices, 8) ? choose_bytes(choices, &size) : (uint8_t *)"";
    snprintf(name, sizeof name, "%.*s", (int)size, bytes);
    bool has_token = !over_tcp || !choose_rarely(choices, 8);
    talk->is_unruly |= !has_token;
    talk_begin(talk, "hello");
    writer_text(writer, "name", name);
    writer_text(writer, "token", has_token ? OWN_DAEMON_TOKEN : name);
    talk_send(talk, 0, -1);
    /* Once it has answered, the daemon counts this connection. */
    steps_settle();
}

void steps_play(struct talk *opened, struct choices *given, bool over_tcp, bool uses_device)
{
    static void (*const steps[])(void) = { run,         run,          run,          run,
                                           push,        push,         push,         push,
                                           make_plan,   make_buffer,  steps_settle, cancel,
                                           free_handle, watch,        ask_status,   finish_samples,
                                           make_buffer, advance_jobs, advance_jobs, steps_settle };
    talk = opened;
    writer = &talk->writer;
    choices = given;
    script = (struct script){ 0 };
    device_steps_begin(talk, choices);
    greet(over_tcp);
    for (int i = 0; i < MOST_STEPS && choices->left && !talk->has_ended; i++) {
        if (choose_rarely(choices, 64)) {
            misbehave();
            continue;
        }
        unsigned step = choose(choices, 256);
        bool is_on_device = uses_device && step >= FIRST_DEVICE_STEP;
        (is_on_device ? device_steps_take_one : steps[step % COUNT_OF(steps)])();
    }
}
