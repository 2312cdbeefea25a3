#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/faulty/starved.h"
#include "tests/library/feed.h"
#include "tests/library/work.h"

enum { JOBS = 12, REPEATS = 24, PIECES = 4, COUNT = 64, SHARED_BYTES = 65536, MOST_SOCKETS = 64 };

static fftd_plan *plan, *filter_plan;
static fftd_array *filter;
static void *shared;

void starved_release(fftd_client *client)
{
    fftd_plan_destroy(plan);
    fftd_plan_destroy(filter_plan);
    fftd_array_destroy(filter);
    plan = filter_plan = NULL;
    filter = NULL;
    if (SUCCEEDS(fftd_free(client, shared)))
        shared = NULL;
}

static bool has_plan(fftd_client *client)
{
    struct fftd_spec spec = support_spec(SMALL_SPEC);
    return plan || SUCCEEDS(fftd_plan_create(client, &spec, &plan));
}

static bool has_filter(fftd_client *client)
{
    return filter || SUCCEEDS(fftd_array_create(client, FFTD_F32, 1, (uint64_t[]){ FEED_TAPS },
                                                feed_taps, &filter));
}

static bool has_shared(fftd_client *client)
{
    return shared || SUCCEEDS(fftd_alloc(client, SHARED_BYTES, &shared));
}

void starved_cut_connections(void)
{
    for (int descriptor = STDERR_FILENO + 1; descriptor < MOST_SOCKETS; descriptor++)
        shutdown(descriptor, SHUT_RDWR);
}

void starved_end_work(struct work *work, bool has_result)
{
    if (has_result)
        work_verify(work);
    work_destroy(work);
}

static void run(fftd_client *client, const char *spec)
{
    struct work *work = work_create(client, spec, WORK_ORDINARY);
    starved_end_work(work, SUCCEEDS(fftd_run(client, &work->spec, work->input, work->output)));
}

static void play_connect(fftd_client *client)
{
    run(client, SMALL_SPEC);
}

static void play_calls(fftd_client *client)
{
    char *json;
    void *kept;
    int descriptor;
    SUCCEEDS(fftd_descriptor(client, &descriptor));
    run(client, "rfft f32 3x50");
    run(client, "fft cf64 4096x4");
    if (SUCCEEDS(fftd_status(client, &json))) {
        assert_true(strstr(json, "\"usage\":{") && json[strlen(json) - 1] == '}');
        free(json);
    }
    if (SUCCEEDS(fftd_alloc(client, SHARED_BYTES, &kept))) {
        SUCCEEDS(fftd_keep(client, kept));
        assert_ok(fftd_free(client, kept));
    }
}

/* Through the staging buffer in slices, with copy threads, before and after a restart. */
static void play_large(fftd_client *client)
{
    for (int job = 0; job < 3; job++) {
        if (job == 2)
            starved_cut_connections();
        run(client, "fft cf32 40960x8");
    }
}

/* Enough calls for fftd_run() to make a plan of its own, and to take the ring. */
static void play_repeat(fftd_client *client)
{
    for (int job = 0; job < REPEATS; job++)
        run(client, SMALL_SPEC);
}

static char *place_of(const struct work *work, int job)
{
    return (char *)shared + (uint64_t)job * 2 * work->layout.input_bytes;
}

static void submit(struct work *work, int job)
{
    if (job % 2) {
        work->job.input = memcpy(place_of(work, job), work->input, work->layout.input_bytes);
        work->job.output = memcpy(place_of(work, job) + work->layout.input_bytes, work->output,
                                  work->layout.output_bytes);
    }
    work->job.flags = (uint64_t[]){ 0, FFTD_MORE, FFTD_TIMED | FFTD_NO_WAIT }[job % 3];
    if (!SUCCEEDS(fftd_submit(plan, &work->job, &work->id)))
        work->id = 0;
}

static void finish(struct work *work, bool is_cancelled)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    int code = work->id ? fftd_wait(work->client, work->id, FFTD_FOREVER, &outcome) : 0;
    assert_int_equal(outcome.id, work->id);
    memmove(work->output, work->job.output, work->layout.output_bytes);
    starved_end_work(work, work->id && !(is_cancelled && code == FFTD_CANCELLED) && SUCCEEDS(code));
}

static void run_jobs(fftd_client *client, bool cuts)
{
    struct work *works[JOBS];
    if (!has_plan(client) || !has_shared(client))
        return;
    for (int job = 0; job < JOBS; job++) {
        submit(works[job] = work_create(client, SMALL_SPEC, WORK_ORDINARY), job);
        if (cuts && job == JOBS / 2)
            starved_cut_connections();
    }
    if (works[JOBS - 1]->id)
        SUCCEEDS(fftd_cancel(client, works[JOBS - 1]->id));
    for (int job = 0; job < JOBS; job++)
        finish(works[job], job == JOBS - 1);
}

static void play_jobs(fftd_client *client)
{
    run_jobs(client, false);
}

static void play_filter(fftd_client *client)
{
    float input[COUNT], output[COUNT + FEED_TAPS - 1] = { NAN };
    struct fftd_job job = { .size = sizeof job, .input = input, .output = output };
    struct fftd_spec spec = support_spec("convolve f32 64 filter_shape=3");
    uint64_t id;
    for (uint64_t i = 0; i < COUNT; i++)
        input[i] = feed_sample(i);
    if (!has_filter(client))
        return;
    spec.filter = filter;
    if (!filter_plan && !SUCCEEDS(fftd_plan_create(client, &spec, &filter_plan)))
        return;
    if (SUCCEEDS(fftd_submit(filter_plan, &job, &id)) &&
        SUCCEEDS(fftd_wait(client, id, FFTD_FOREVER, NULL)))
        feed_check_filtered(output, 0, COUNT + FEED_TAPS - 1, 0, COUNT);
}

/* Every sample that was pushed must get a right result, or lie in a gap. */
static void run_stream(fftd_client *client, bool cuts)
{
    static float input[COUNT], output[SHARED_BYTES];
    struct fftd_spec spec = support_spec("convolve f32 0 filter_shape=3");
    fftd_stream *stream;
    uint64_t room, id, start = 0, covered = 0, pushed = 0;
    bool may_be_lost = false; /* the first piece that is pushed after the cut */
    spec.filter = has_filter(client) ? filter : NULL;
    if (!filter || !SUCCEEDS(fftd_stream_open(client, &spec, &stream)))
        return;
    assert_ok(fftd_stream_bytes(stream, COUNT, &room));
    assert_in_range(room, 1, sizeof output);
    for (int number = 1; number <= PIECES; number++) {
        struct fftd_outcome outcome = { .size = sizeof outcome }, rest = outcome;
        struct fftd_piece piece = { .size = sizeof piece,
                                    .input = input,
                                    .count = COUNT,
                                    .output = output,
                                    .flags = number == PIECES ? FFTD_FLUSH : 0 };
        for (uint64_t i = 0; i < COUNT; i++)
            input[i] = feed_sample(pushed + i);
        if (cuts && number == 2) {
            starved_cut_connections();
            may_be_lost = true;
        }
        if (!SUCCEEDS(fftd_stream_push(stream, &piece, &id)))
            continue;
        pushed += COUNT;
        int code = fftd_wait(client, id, FFTD_FOREVER, &outcome);
        if (!may_be_lost || code != FFTD_DISCONNECTED)
            SUCCEEDS(code);
        may_be_lost = false;
        assert_true(outcome.id == id && (!code || (outcome.interrupted && !outcome.count)));
        if (outcome.interrupted) {
            assert_int_equal(outcome.gap_first, covered);
            start = covered += outcome.gap_count;
        }
        assert_true(!outcome.count || outcome.first == covered);
        feed_check_filtered(output, covered, outcome.count, start, pushed);
        covered += outcome.count;
        assert_true(code || !piece.flags || covered == pushed + FEED_TAPS - 1);
        assert_ok(fftd_stream_rest(stream, output, &rest));
    }
    fftd_stream_close(stream);
}

static void play_stream(fftd_client *client)
{
    run_stream(client, false);
}

/* Each piece brings a filter, and nothing but the last call waits. */
static void play_no_wait(fftd_client *client)
{
    static float input[COUNT], outputs[PIECES][SHARED_BYTES];
    const struct fftd_stream_options options = { .size = sizeof options, .flags = FFTD_NO_WAIT };
    struct fftd_spec spec = support_spec("convolve f32 0 filter_shape=3");
    fftd_stream *stream = NULL;
    uint64_t pushed = 0;
    for (uint64_t i = 0; i < COUNT; i++)
        input[i] = feed_sample(i);
    for (int number = 0; number < PIECES; number++) {
        fftd_array *taps;
        if (!SUCCEEDS(fftd_array_create_with(client, FFTD_F32, 1, (uint64_t[]){ FEED_TAPS },
                                             feed_taps, FFTD_NO_WAIT, &taps)))
            continue;
        const struct fftd_piece piece = { .size = sizeof piece,
                                          .input = input,
                                          .count = COUNT,
                                          .output = outputs[pushed],
                                          .flags = FFTD_FLUSH | FFTD_NO_WAIT,
                                          .filter = taps };
        spec.filter = taps;
        if (stream || SUCCEEDS(fftd_stream_open_with(client, &spec, &options, &stream)))
            pushed += SUCCEEDS(fftd_stream_push(stream, &piece, NULL));
        fftd_array_destroy(taps);
    }
    fftd_stream_close(stream);
    for (uint64_t number = 0; number < pushed; number++)
        if (SUCCEEDS(fftd_wait(client, FFTD_ANY_JOB, FFTD_FOREVER, NULL)))
            feed_check_filtered(outputs[number], 0, COUNT + FEED_TAPS - 1, 0, COUNT);
}

static void play_release(fftd_client *client)
{
    play_filter(client);
    if (has_plan(client) && has_shared(client))
        starved_release(client);
}

static void play_reconnect(fftd_client *client)
{
    play_filter(client);
    run_jobs(client, true);
    play_filter(client);
}

static void play_reconnect_stream(fftd_client *client)
{
    run_stream(client, true);
}

const struct scene starved_scenes[] = {
    { "connect", play_connect },
    { "calls", play_calls },
    { "large", play_large },
    { "repeat", play_repeat },
    { "jobs", play_jobs },
    { "stream", play_stream },
    { "no_wait", play_no_wait },
    { "release", play_release },
    { "reconnect", play_reconnect },
    { "reconnect_stream", play_reconnect_stream },
    { "device", starved_play_device },
    { "reconnect_device", starved_play_reconnect_device },
    { 0 },
};
