/* One client of the soak. It runs random episodes until it has checked --jobs jobs or --seconds
 * have passed, and prints its counts. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"
#include "tests/soak/programs/filters.h"
#include "tests/soak/programs/tones.h"

#define DEPTH 4 /* jobs in flight */

struct kind {
    struct tones tones;
    uint64_t most_rows, jobs, weight;
};

/* Few lengths, since a GPU compiles kernels for each. The last two miss the express lane. */
static struct kind kinds[] = {
    { { FFTD_FFT, false, 64, NULL }, 4, 64, 30 },
    { { FFTD_IFFT, true, 64, NULL }, 4, 64, 15 },
    { { FFTD_RFFT, false, 1024, NULL }, 2, 64, 15 },
    { { FFTD_IRFFT, false, 1024, NULL }, 2, 64, 10 },
    { { FFTD_RFFT, true, 255, NULL }, 2, 64, 10 },
    { { FFTD_IRFFT, true, 255, NULL }, 2, 64, 8 },
    { { FFTD_FFT, false, 1024, NULL }, 1, 64, 8 },
    { { FFTD_IFFT, false, 1024, NULL }, 64, 6, 3 },
    { { FFTD_FFT, true, 65536, NULL }, 1, 2, 1 },
};
#define TOTAL_WEIGHT 100

struct flight {
    uint64_t id; /* 0 when it is free */
    uint64_t seed, rows;
    char *input, *output;
    bool may_be_cancelled;
};

struct episode {
    struct session *session;
    struct kind *kind;
    fftd_plan *plan;
    struct fftd_layout layout; /* of the most rows */
    struct flight flights[DEPTH];
};

static struct kind *draw_kind(struct session *session)
{
    struct kind *kind = kinds;
    for (uint64_t left = session_draw(session, TOTAL_WEIGHT); left >= kind->weight; kind++)
        left -= kind->weight;
    return kind;
}

static void launch(struct episode *episode, struct flight *flight)
{
    struct session *session = episode->session;
    flight->seed = session_draw(session, UINT64_MAX);
    flight->rows = session->scale * (1 + session_draw(session, episode->kind->most_rows));
    memset(flight->output, SAMPLES_POISON_BYTE, episode->layout.output_bytes);
    tones_fill(&episode->kind->tones, flight->seed, flight->rows, flight->input);
    struct fftd_job job = { .size = sizeof job,
                            .input = flight->input,
                            .output = flight->output,
                            .rows = flight->rows,
                            .context = flight,
                            .priority = session_draw(session, 3) };
    client_require(fftd_submit(episode->plan, &job, &flight->id), "fftd_submit");
    flight->may_be_cancelled = session_draw(session, 25) == 0;
    if (flight->may_be_cancelled)
        client_require(fftd_cancel(session->client, flight->id), "fftd_cancel");
}

static struct flight *land(struct episode *episode)
{
    struct fftd_outcome outcome;
    int code = session_wait(episode->session, FFTD_ANY_JOB, &outcome);
    struct flight *flight = outcome.context;
    if (code == FFTD_CANCELLED && flight->may_be_cancelled) {
        episode->session->tally.cancelled++;
    } else {
        client_require(code, "a job");
        tones_check(&episode->kind->tones, flight->seed, flight->rows, flight->output);
        episode->session->tally.checked++;
    }
    if (outcome.id != flight->id)
        program_fail("wrong result: job %" PRIu64 " has a second outcome", outcome.id);
    flight->id = 0;
    return flight;
}

static void leave(struct session *session)
{
    fftd_close(session->client);
    session->client = NULL;
}

/* With `walks_out` the client closes while it holds everything and has jobs in flight. */
static void run_transforms(struct session *session, bool walks_out)
{
    struct kind *kind = draw_kind(session);
    struct episode episode = { session, kind, .layout = { .size = sizeof episode.layout } };
    struct fftd_spec spec = tones_spec(&kind->tones, session->scale * kind->most_rows);
    client_require(fftd_spec_layout(&spec, &episode.layout), "fftd_spec_layout");
    client_require(fftd_plan_create(session->client, &spec, &episode.plan), "fftd_plan_create");
    session->tally.plans++;

    uint64_t depth = kind->jobs < DEPTH ? 1 : 1 + session_draw(session, DEPTH);
    uint64_t input_bytes = episode.layout.input_bytes, output_bytes = episode.layout.output_bytes;
    bool is_in_place = input_bytes == output_bytes && session_draw(session, 4) == 0;
    struct memory inputs = session_allocate(session, depth * input_bytes);
    struct memory outputs = is_in_place ? inputs : session_allocate(session, depth * output_bytes);
    for (uint64_t i = 0; i < depth; i++) {
        episode.flights[i].input = (char *)inputs.at + i * input_bytes;
        episode.flights[i].output = (char *)outputs.at + i * output_bytes;
    }
    for (uint64_t job = 0; job < kind->jobs; job++)
        launch(&episode, job < depth ? &episode.flights[job] : land(&episode));

    if (walks_out) {
        session->tally.abandoned += depth;
        leave(session);
    } else {
        fftd_plan_destroy(episode.plan);
        while (depth-- > 0)
            land(&episode);
    }
    session_free(session, inputs);
    if (!is_in_place)
        session_free(session, outputs);
}

static void run_episode(struct session *session, bool stays)
{
    if (!session->client) {
        session->client = client_connect();
        session->tally.connections++;
    }
    uint64_t choice = session_draw(session, 16);
    if (choice == 0)
        filters_run_jobs(session);
    else if (choice == 1)
        filters_run_stream(session);
    else if (choice == 2)
        filters_run_sums(session);
    else
        run_transforms(session, choice == 3 && !stays);
    if (choice == 4 && !stays)
        leave(session);
}

int main(int argc, char **argv)
{
    struct session session = { .seed = 1, .scale = 1 };
    uint64_t jobs = UINT64_MAX, seconds = UINT64_MAX;
    bool stays = false; /* on one connection, so that a leak that ends with it shows */
    program_read_flags(argc, argv,
                       (struct flag[]){ { "seed", .number = &session.seed },
                                        { "scale", .number = &session.scale },
                                        { "jobs", .number = &jobs },
                                        { "seconds", .number = &seconds },
                                        { "stays", .present = &stays },
                                        { 0 } });
    session.seed = samples_random(session.seed, 0);
    const struct tally *tally = &session.tally;
    double end = program_seconds() + (double)seconds;
    while (tally->checked < jobs && program_seconds() < end)
        run_episode(&session, stays);
    leave(&session);
    printf("{\"checked\": %" PRIu64 ", \"cancelled\": %" PRIu64 ", \"abandoned\": %" PRIu64
           ", \"connections\": %" PRIu64 ", \"buffers\": %" PRIu64 ", \"plans\": %" PRIu64
           ", \"filters\": %" PRIu64 ", \"streams\": %" PRIu64 "}\n",
           tally->checked, tally->cancelled, tally->abandoned, tally->connections, tally->buffers,
           tally->plans, tally->filters, tally->streams);
    return 0;
}
