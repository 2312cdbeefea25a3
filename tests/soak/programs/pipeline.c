#include "tests/soak/programs/pipeline.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "tests/bench/programs/client.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/samples.h"

struct flight {
    uint64_t id; /* 0 when it is free */
    uint64_t seed, rows;
    char *input, *output;
    bool may_be_cancelled;
};

struct pipeline {
    struct session *session;
    const struct recipe *recipe;
    fftd_plan *plan;
    struct fftd_layout layout; /* of the most rows */
    struct flight flights[SESSION_DEPTH];
};

static void fill(struct pipeline *pipeline, struct flight *flight, uint64_t rows)
{
    flight->seed = session_draw(pipeline->session, UINT64_MAX);
    flight->rows = rows;
    memset(flight->output, SAMPLES_POISON_BYTE, pipeline->layout.output_bytes);
    pipeline->recipe->fill(pipeline->recipe->context, flight->seed, rows, flight->input);
}

static void judge(struct pipeline *pipeline, const struct flight *flight, int code)
{
    struct session *session = pipeline->session;
    const struct recipe *recipe = pipeline->recipe;
    if (code == FFTD_CANCELLED && flight->may_be_cancelled) {
        session->tally.cancelled++;
    } else if (flight->input == flight->output && session_was_killed(session, code)) {
        session->tally.lost++;
    } else {
        client_require(code, "a job");
        recipe->check(recipe->context, flight->seed, flight->rows, flight->output);
        session->tally.checked++;
    }
}

static void launch(struct pipeline *pipeline, struct flight *flight, bool is_steady)
{
    struct session *session = pipeline->session;
    uint64_t step = pipeline->recipe->row_step, most = pipeline->recipe->spec.shape[0];
    fill(pipeline, flight,
         step ? (is_steady ? most : step * (1 + session_draw(session, most / step))) : 0);
    struct fftd_job job = { .size = sizeof job,
                            .input = flight->input,
                            .output = flight->output,
                            .rows = flight->rows,
                            .context = flight,
                            .priority = is_steady ? 0 : session_draw(session, 3) };
    client_require(fftd_submit(pipeline->plan, &job, &flight->id), "fftd_submit");
    flight->may_be_cancelled = session_draw(session, is_steady ? 250 : 25) == 0;
    if (flight->may_be_cancelled)
        client_require(fftd_cancel(session->client, flight->id), "fftd_cancel");
}

static struct flight *land(struct pipeline *pipeline)
{
    struct fftd_outcome outcome;
    int code = session_wait(pipeline->session, &outcome);
    struct flight *flight = outcome.context;
    judge(pipeline, flight, code);
    if (outcome.id != flight->id)
        program_fail("wrong result: job %" PRIu64 " has a second outcome", outcome.id);
    flight->id = 0;
    return flight;
}

static void run_planned(struct pipeline *pipeline, const struct episode *episode)
{
    struct session *session = pipeline->session;
    client_require(fftd_plan_create(session->client, &pipeline->recipe->spec, &pipeline->plan),
                   "fftd_plan_create");
    session->tally.plans++;
    for (uint64_t job = 0; job < episode->jobs; job++)
        launch(pipeline, job < episode->depth ? &pipeline->flights[job] : land(pipeline),
               episode->is_steady);
    if (episode->walks_out) {
        session->tally.abandoned += episode->depth;
        session_leave(session);
        return;
    }
    fftd_plan_destroy(pipeline->plan);
    for (uint64_t job = 0; job < episode->depth; job++)
        land(pipeline);
}

static void run_blocking(struct pipeline *pipeline, const struct episode *episode)
{
    const struct recipe *recipe = pipeline->recipe;
    assert(episode->depth > 0);
    for (uint64_t job = 0; job < episode->jobs; job++) {
        struct flight *flight = &pipeline->flights[job % episode->depth];
        fill(pipeline, flight, recipe->row_step ? recipe->spec.shape[0] : 0);
        judge(pipeline, flight,
              fftd_run(pipeline->session->client, &recipe->spec, flight->input, flight->output));
    }
}

void pipeline_run(struct session *session, const struct episode *episode,
                  const struct recipe *recipe)
{
    struct pipeline pipeline = { session, recipe, .layout = { .size = sizeof pipeline.layout } };
    client_require(fftd_spec_layout(&recipe->spec, &pipeline.layout), "fftd_spec_layout");
    uint64_t input_bytes = pipeline.layout.input_bytes, output_bytes = pipeline.layout.output_bytes;
    bool is_in_place = input_bytes == output_bytes && session_draw(session, 4) == 0;
    struct memory inputs = session_allocate(session, episode, episode->depth * input_bytes);
    struct memory outputs =
        is_in_place ? inputs : session_allocate(session, episode, episode->depth * output_bytes);
    for (uint64_t i = 0; i < episode->depth; i++) {
        pipeline.flights[i].input = inputs.at + i * input_bytes;
        pipeline.flights[i].output = outputs.at + i * output_bytes;
    }
    if (episode->walks_out || session_draw(session, 4) > 0)
        run_planned(&pipeline, episode);
    else
        run_blocking(&pipeline, episode);
    session_free(session, inputs);
    if (!is_in_place)
        session_free(session, outputs);
}
