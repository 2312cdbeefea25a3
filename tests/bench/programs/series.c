#include "tests/bench/programs/series.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/driver.h"
#include "tests/bench/programs/program.h"

/* Percentiles are of a run's first jobs, if it has more; the maximum is of all. */
#define MOST_LATENCIES (UINT64_C(1) << 22)

struct series_run {
    uint64_t jobs;
    double start, end;
    double p50, p99, max, max_at;
};

static void submit_job(struct series *series, uint64_t number, bool is_warm_up)
{
    uint64_t buffer = series->free_buffers[number % series->workload.buffer_count];
    series->check->poison_spots(series->check, buffer);
    series->submitted_at[buffer] = program_seconds();
    driver_submit(series->workload.driver, buffer, is_warm_up);
}

static void finish_job(struct series *series, struct series_run *run)
{
    uint64_t buffer = driver_finish(series->workload.driver);
    run->end = program_seconds();
    double latency = run->end - series->submitted_at[buffer];
    if (latency > run->max) {
        run->max = latency;
        run->max_at = series->submitted_at[buffer];
    }
    if (run->jobs < MOST_LATENCIES)
        series->latencies[run->jobs] = (float)latency;
    series->check->spots(series->check, buffer);
    series->free_buffers[run->jobs++ % series->workload.buffer_count] = buffer;
    series->finished++;
}

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static struct series_run time_run(struct series *series, bool is_warm_up)
{
    uint64_t least = series->workload.buffer_count, submitted = 0;
    assert(least > 0);
    if (!is_warm_up && series->jobs > least)
        least = series->jobs;
    struct series_run run = { .start = program_seconds() };
    run.end = run.start;
    double deadline = run.start + (is_warm_up ? 0 : (double)series->milliseconds / 1e3);
    for (;;) {
        bool wants_more = submitted < least || (run.end < deadline && !series->should_stop);
        /* A stream's row spans all the buffers, and each run begins with the first. */
        if (series->workload.is_stream && submitted % series->workload.buffer_count != 0)
            wants_more = true;
        if (wants_more && submitted - run.jobs < series->depth)
            submit_job(series, submitted++, is_warm_up);
        else if (run.jobs < submitted)
            finish_job(series, &run);
        else
            break;
    }
    series->should_stop = false;
    series->check->all(series->check);
    samples_poison(&series->workload.outputs);

    uint64_t count = run.jobs < MOST_LATENCIES ? run.jobs : MOST_LATENCIES;
    qsort(series->latencies, count, sizeof *series->latencies, compare_floats);
    run.p50 = series->latencies[count / 2];
    run.p99 = series->latencies[count * 99 / 100];
    return run;
}

void series_open(struct series *series)
{
    double start = program_seconds();
    uint64_t buffers = series->workload.buffer_count;
    if (series->depth == 0 || series->depth > buffers)
        series->depth = buffers;
    series->free_buffers = program_allocate(buffers, sizeof *series->free_buffers);
    series->submitted_at = program_allocate(buffers, sizeof *series->submitted_at);
    series->latencies = program_allocate(MOST_LATENCIES, sizeof *series->latencies);
    series->runs = program_allocate(series->most_runs, sizeof *series->runs);
    for (uint64_t i = 0; i < buffers; i++)
        series->free_buffers[i] = i;

    workload_open(&series->workload);
    series->check = check_create(&series->workload);
    driver_plan(series->workload.driver, series->depth);
    samples_poison(&series->workload.outputs);
    struct series_run warm_up = time_run(series, true);
    series->setup_s = warm_up.start - start;
    series->warm_up_s = warm_up.end - warm_up.start;
}

void series_close(struct series *series)
{
    series->check->destroy(series->check);
    workload_close(&series->workload);
    free(series->free_buffers);
    free(series->submitted_at);
    free(series->latencies);
    free(series->runs);
}

void series_run(struct series *series)
{
    assert(series->run_count < series->most_runs);
    series->runs[series->run_count++] = time_run(series, false);
}

static void print_run(const struct series_run *run)
{
    printf("{\"start_s\": %.9f, \"seconds\": %.9f, \"jobs\": %" PRIu64 ", ", run->start,
           run->end - run->start, run->jobs);
    printf("\"p50_s\": %.9f, \"p99_s\": %.9f, \"max_s\": %.9f, \"max_at_s\": %.9f}", run->p50,
           run->p99, run->max, run->max_at);
}

void series_print(const struct series *series)
{
    printf("\"input_bytes\": %" PRIu64 ", \"output_bytes\": %" PRIu64 ", \"setup_s\": %.3f, ",
           series->workload.inputs.bytes, series->workload.outputs.bytes, series->setup_s);
    printf("\"warm_up\": {");
    driver_print(series->workload.driver);
    printf("\"seconds\": %.9f}, \"runs\": [", series->warm_up_s);
    for (uint64_t i = 0; i < series->run_count; i++) {
        printf("%s", i ? ", " : "");
        print_run(&series->runs[i]);
    }
    printf("], \"spot_checked\": %" PRIu64 ", ", series->finished);
    check_print(series->check);
}
