/* libfftd makes every kind of request, and an input chooses the replies. Each call must return, and
 * each job must get one outcome. */
#include <fftd.h>
#include <jansson.h>
#include <stdlib.h>

#include "tests/fuzz/mock_daemon.h"

#define JOBS 4
#define PIECES 3
#define PIECE_SAMPLES 8

/* Each range is an allocation of its own, so that a byte too many is seen. */
struct flight {
    uint64_t id;
    void *output;
};

static const float input[MOCK_RESULT_BYTES / sizeof(float)];
static struct flight flights[JOBS + PIECES];

static int checked(int error)
{
    CHECK(error >= FFTD_OK && error <= FFTD_ARRAY_LOST && error != FFTD_TIMEOUT);
    return error;
}

static void submit_jobs(fftd_client *client, fftd_plan *plan, void *shared)
{
    for (int i = 0; i < JOBS; i++) {
        struct flight *flight = &flights[i];
        flight->output = calloc(1, MOCK_RESULT_BYTES);
        struct fftd_job job = { .size = sizeof job,
                                .input = i == 1 ? flight->output : input,
                                .output = i == 2 && shared ? shared : flight->output,
                                .flags = FFTD_TIMED | FFTD_NO_WAIT,
                                .context = flight };
        if (checked(fftd_submit(plan, &job, &flight->id)))
            flight->id = 0;
    }
    if (flights[JOBS - 1].id)
        checked(fftd_cancel(client, flights[JOBS - 1].id));
}

static void push_pieces(fftd_stream *stream)
{
    uint64_t room;
    CHECK(!fftd_stream_bytes(stream, PIECE_SAMPLES, &room));
    for (struct flight *flight = flights + JOBS; flight < flights + JOBS + PIECES; flight++) {
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = input,
                                    .count = PIECE_SAMPLES,
                                    .output = flight->output = malloc(room),
                                    .flags = FFTD_NO_WAIT,
                                    .context = flight };
        if (checked(fftd_stream_push(stream, &piece, &flight->id)))
            flight->id = 0;
    }
}

static void check_status(fftd_client *client)
{
    char *text;
    if (checked(fftd_status(client, &text)))
        return;
    json_error_t error;
    json_t *status = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    /* JSON allows such a key, but jansson does not. */
    CHECK(json_is_object(status) || json_error_code(&error) == json_error_null_byte_in_key);
    json_decref(status);
    free(text);
}

static void collect_outcomes(fftd_client *client)
{
    for (;;) {
        struct fftd_outcome outcome = { .size = sizeof outcome };
        checked(fftd_wait(client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome));
        if (!outcome.id)
            break;
        struct flight *flight = outcome.context;
        CHECK(flight->id == outcome.id && outcome.output_bytes <= MOCK_RESULT_BYTES);
        free(flight->output);
        *flight = (struct flight){ 0 };
    }
    for (int i = 0; i < JOBS + PIECES; i++) {
        CHECK(flights[i].id == 0);
        free(flights[i].output);
        flights[i].output = NULL;
    }
}

static void take_rest(fftd_stream *stream)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    uint64_t room;
    CHECK(!fftd_stream_bytes(stream, 0, &room));
    void *output = malloc(room);
    checked(fftd_stream_rest(stream, output, &outcome));
    /* A caller reads as many rows as the outcome counts. */
    CHECK(outcome.output_bytes <= room && outcome.count <= outcome.output_bytes);
    free(output);
}

static void submit_on_device(fftd_client *client, const struct fftd_spec *spec,
                             const fftd_device_array *array)
{
    struct fftd_step step = { .size = sizeof step, .output = array, .spec = spec, .input = array };
    struct fftd_steps steps = { .size = sizeof steps, .steps = &step, .count = 1 };
    for (int i = 0; i < JOBS; i++) {
        struct flight *flight = &flights[i];
        steps.flags = FFTD_NO_OUTCOME | (i % 2 ? FFTD_MORE : FFTD_NO_WAIT);
        checked(fftd_submit_steps(client, &steps, NULL));
        struct fftd_job job = { .size = sizeof job,
                                .device_input = array,
                                .output = flight->output = malloc(MOCK_RESULT_BYTES),
                                .flags = FFTD_MORE,
                                .context = flight };
        if (!checked(fftd_submit_copy(client, &job, &flight->id)) && i == 1)
            checked(fftd_cancel(client, flight->id));
    }
}

static void use_device(fftd_client *client, const struct fftd_spec *spec)
{
    fftd_device_array *array;
    if (checked(fftd_device_create(client, spec->dtype, spec->rank, spec->shape, &array)))
        return;
    checked(fftd_device_write(array, input));
    submit_on_device(client, spec, array);
    fftd_device_destroy(array);
    collect_outcomes(client);
}

/* `flags` are for making the window and the stream. */
static void use(fftd_client *client, uint64_t flags)
{
    const struct fftd_stream_options options = { .size = sizeof options, .flags = flags };
    struct fftd_spec spec = { .size = sizeof spec }, frames = spec;
    CHECK(!fftd_spec_parse("fft cf32 8", &spec) && !fftd_spec_parse("fft cf32 0 frame=4", &frames));
    void *shared = NULL;
    fftd_array *window = NULL;
    fftd_plan *plan = NULL;
    fftd_stream *stream = NULL;
    checked(fftd_alloc(client, MOCK_RESULT_BYTES, &shared));
    checked(fftd_array_create_with(client, FFTD_F32, 1, &frames.frame, input, flags, &window));
    frames.weights = window;
    checked(fftd_plan_create(client, &spec, &plan));
    checked(fftd_stream_open_with(client, &frames, &options, &stream));
    if (plan)
        submit_jobs(client, plan, shared);
    if (stream)
        push_pieces(stream);
    fftd_array_destroy(window);
    fftd_plan_destroy(plan);
    check_status(client);
    collect_outcomes(client);

    char output[MOCK_RESULT_BYTES];
    checked(fftd_run(client, &spec, input, output));
    if (stream)
        take_rest(stream);
    fftd_stream_close(stream);
    checked(fftd_free(client, shared));
    check_status(client);
    use_device(client, &spec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices choices = { data, size };
    struct fftd_options options = {
        .size = sizeof options,
        .address = mock_begin(&choices),
        .reconnect_ms = choose_rarely(&choices, 4) ? FFTD_NO_RECONNECT : 50,
        .poll_us = FFTD_NO_POLL,
    };
    fftd_client *client;
    if (!checked(fftd_connect_with(&options, &client)))
        use(client, size % 2 ? FFTD_NO_WAIT : 0);
    fftd_close(client);
    mock_end();
    return 0;
}
