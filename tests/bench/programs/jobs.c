/* Times runs of many jobs through libfftd, from the first submission to the last outcome.
 *
 *     bench_jobs --spec TEXT [--jobs N] [--depth N] [--runs N] [--seed N] [--inline]
 *
 * At most `depth` jobs are in flight (default: all). One more run comes first, as a warm-up.
 * Outside the timing, the outputs are poisoned before every run and checked after it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/check.h"
#include "tests/bench/programs/program.h"
#include "tests/bench/programs/workload.h"

struct runner {
    struct workload workload;
    struct check *check;
    fftd_plan *plan;
    uint64_t depth;
    uint64_t upload_ns, compute_ns, download_ns; /* sums over the jobs with FFTD_TIMED */
};

/* Until its outcome, a job's entry in `latencies` holds the time when it was submitted. */
static void submit_job(struct runner *runner, uint64_t index, uint64_t flags, double *latencies)
{
    struct fftd_job job = { .size = sizeof job,
                            .input = runner->workload.inputs.at[index],
                            .output = runner->workload.outputs.at[index],
                            .flags = flags,
                            .context = &latencies[index] };
    latencies[index] = program_seconds();
    workload_require(fftd_submit(runner->plan, &job, NULL), "fftd_submit");
}

static void finish_job(struct runner *runner)
{
    struct fftd_outcome outcome = { .size = sizeof outcome };
    workload_require(fftd_wait(runner->workload.client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome),
                     "fftd_wait");
    double *latency = outcome.context;
    *latency = program_seconds() - *latency;
    runner->upload_ns += outcome.upload_ns;
    runner->compute_ns += outcome.compute_ns;
    runner->download_ns += outcome.download_ns;
}

static double time_run(struct runner *runner, uint64_t flags, double *latencies)
{
    uint64_t count = runner->workload.job_count, submitted = 0;
    samples_poison(&runner->workload.outputs);
    double start = program_seconds();
    for (uint64_t finished = 0; finished < count; finished++) {
        while (submitted < count && submitted - finished < runner->depth)
            submit_job(runner, submitted++, flags, latencies);
        finish_job(runner);
    }
    double seconds = program_seconds() - start;
    check_outputs(runner->check);
    return seconds;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_latencies(double *latencies, uint64_t count)
{
    qsort(latencies, count, sizeof *latencies, compare_doubles);
    printf("\"latency_s\": {\"p50\": %.9f, \"p99\": %.9f, \"max\": %.9f}, ", latencies[count / 2],
           latencies[count * 99 / 100], latencies[count - 1]);
}

int main(int argc, char **argv)
{
    struct runner runner = { .workload = { .job_count = 1, .seed = 1 }, .depth = UINT64_MAX };
    struct workload *workload = &runner.workload;
    uint64_t runs = 1;
    program_read_flags(argc, argv,
                       (const struct flag[]){ { "spec", .text = &workload->spec_text },
                                              { "jobs", .number = &workload->job_count },
                                              { "seed", .number = &workload->seed },
                                              { "inline", .present = &workload->is_inline },
                                              { "depth", .number = &runner.depth },
                                              { "runs", .number = &runs },
                                              { 0 } });
    double start = program_seconds();
    workload_open(workload);
    runner.check = check_create(workload);
    workload_require(fftd_plan_create(workload->client, &workload->spec, &runner.plan),
                     "fftd_plan_create");
    double setup = program_seconds() - start;

    double *seconds = program_allocate(runs, sizeof *seconds);
    double *latencies = program_allocate(runs, workload->job_count * sizeof *latencies);
    /* Only the warm-up pays for the device's own timing, which shows where the time goes. */
    double warm_up = time_run(&runner, FFTD_TIMED, latencies);
    for (uint64_t run = 0; run < runs; run++)
        seconds[run] = time_run(&runner, 0, &latencies[run * workload->job_count]);

    printf("{\"input_bytes\": %" PRIu64 ", \"output_bytes\": %" PRIu64 ", \"setup_s\": %.3f, ",
           workload->inputs.bytes, workload->outputs.bytes, setup);
    printf("\"warm_up\": {\"run_s\": %.9f, \"upload_ns\": %" PRIu64 ", \"compute_ns\": %" PRIu64
           ", \"download_ns\": %" PRIu64 "}, ",
           warm_up, runner.upload_ns, runner.compute_ns, runner.download_ns);
    program_print_times("runs_s", seconds, runs);
    print_latencies(latencies, runs * workload->job_count);
    check_print(runner.check);
    puts("}");

    free(latencies);
    free(seconds);
    check_destroy(runner.check);
    workload_close(workload);
    return EXIT_SUCCESS;
}
