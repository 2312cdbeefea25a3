/* fftctl bench */
#include <fftd.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/bench/latency.h"
#include "client/fftctl/bench/spot_check.h"
#include "client/fftctl/clock.h"
#include "client/fftctl/parts.h"
#include "client/fftctl/report.h"
#include "client/fftctl/samples.h"

#define DEFAULT_SPEC "fft cf32 1024x4096"
#define MAX_DEPTH 4096

/* One of the jobs in flight. Each has data of its own, so that a mix-up shows. */
struct lane {
    struct fftd_job job;
    struct spot_check check;
    double submitted;
};

struct bench {
    const char *text;
    struct fftd_spec spec;
    struct fftd_layout layout;
    double seconds;
    int64_t depth;
    bool is_inline;

    fftd_client *client;
    fftd_plan *plan;
    struct samples samples;
    struct lane *lanes;

    double elapsed;
    struct latency latency;
};

static int read_options(const struct invocation *invocation, struct bench *bench)
{
    bench->text = invocation->operand_count ? invocation->operands[0] : DEFAULT_SPEC;
    bench->is_inline = arguments_option(invocation, "inline");
    if (fftd_spec_parse(bench->text, &bench->spec) ||
        fftd_spec_layout(&bench->spec, &bench->layout))
        return report_usage("\"%s\": %s", bench->text, fftd_last_error());
    if (!spot_check_covers(&bench->spec))
        return report_usage(
            "\"%s\": bench measures only what it can check: a plain FFT of f32, f64, "
            "cf32 or cf64, with axes, lengths and SciPy's norms",
            bench->text);
    if (bench->layout.input_bytes == 0)
        return report_usage("\"%s\": has no samples to measure", bench->text);
    if (arguments_positive(invocation, "seconds", &bench->seconds))
        return EXIT_USAGE;
    return arguments_integer(invocation, "depth", 1, MAX_DEPTH, &bench->depth);
}

static int prepare_lanes(struct bench *bench)
{
    size_t depth = (size_t)bench->depth;
    if (samples_allocate(&bench->samples, bench->client, &bench->layout, depth,
                         bench->is_inline ? SHARING_NEVER : SHARING_ALWAYS))
        return EXIT_FAILURE;
    bench->lanes = calloc(depth, sizeof *bench->lanes);
    if (!bench->lanes)
        return report_failure("out of memory");
    unsigned short seed[3] = { 1, 2, 3 };
    uint64_t parts = bench->layout.input_bytes / parts_bytes_each(bench->spec.dtype);
    for (size_t i = 0; i < depth; i++) {
        struct lane *lane = &bench->lanes[i];
        char *input = bench->samples.input + i * bench->layout.input_bytes;
        for (uint64_t part = 0; part < parts; part++)
            parts_set(bench->spec.dtype, input, part, erand48(seed) - 0.5);
        spot_check_prepare(&lane->check, &bench->spec, &bench->layout, input, seed);
        lane->job =
            (struct fftd_job){ .size = sizeof lane->job,
                               .input = input,
                               .output = bench->samples.output + i * bench->layout.output_bytes,
                               .context = lane };
    }
    return 0;
}

static int submit(struct bench *bench, struct lane *lane)
{
    spot_check_poison(&lane->check, lane->job.output);
    lane->submitted = clock_seconds();
    return report_library(fftd_submit(bench->plan, &lane->job, NULL));
}

/* Keeps every lane busy for `seconds`, and runs each at least once. */
static int measure(struct bench *bench, double seconds)
{
    bench->latency = (struct latency){ 0 };
    double start = clock_seconds();
    for (int64_t i = 0; i < bench->depth; i++)
        if (submit(bench, &bench->lanes[i]))
            return EXIT_FAILURE;
    for (int64_t in_flight = bench->depth; in_flight;) {
        struct fftd_outcome outcome = { .size = sizeof outcome };
        if (report_library(fftd_wait(bench->client, FFTD_ANY_JOB, FFTD_FOREVER, &outcome)))
            return EXIT_FAILURE;
        struct lane *lane = outcome.context;
        double finished = clock_seconds();
        latency_add(&bench->latency, finished - lane->submitted);
        bench->elapsed = finished - start;
        if (spot_check_verify(&lane->check, lane->job.output))
            return EXIT_FAILURE;
        if (bench->elapsed >= seconds)
            in_flight--;
        else if (submit(bench, lane))
            return EXIT_FAILURE;
    }
    return 0;
}

static int print_result(const struct bench *bench, bool as_json)
{
    double rate = (double)bench->latency.count / bench->elapsed;
    double input_rate = rate * (double)bench->layout.input_bytes / 1e9;
    double output_rate = rate * (double)bench->layout.output_bytes / 1e9;
    double median = latency_percentile(&bench->latency, 0.5) * 1e6;
    double p99 = latency_percentile(&bench->latency, 0.99) * 1e6;
    if (!as_json) {
        printf("%s, %s, %" PRId64 " in flight\n", bench->text,
               bench->is_inline ? "inline" : "shared buffers", bench->depth);
        printf("Jobs     %" PRIu64 " in %.2f s, each spot-checked: %.1f jobs/s\n",
               bench->latency.count, bench->elapsed, rate);
        printf("Samples  %.3f GB/s in, %.3f GB/s out\n", input_rate, output_rate);
        printf("Latency  median %.0f us, p99 %.0f us\n", median, p99);
        return 0;
    }
    json_t *result = json_pack("{ss sb sI sI sf sf sf sf sf sf}", "spec", bench->text, "inline",
                               bench->is_inline, "depth", (json_int_t)bench->depth, "jobs",
                               (json_int_t)bench->latency.count, "seconds", bench->elapsed,
                               "jobs_per_s", rate, "input_gb_per_s", input_rate, "output_gb_per_s",
                               output_rate, "latency_median_us", median, "latency_p99_us", p99);
    if (!result)
        return report_failure("out of memory");
    json_dumpf(result, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(result);
    return 0;
}

static int run_bench(const struct invocation *invocation)
{
    struct bench bench = { .spec = { .size = sizeof bench.spec },
                           .layout = { .size = sizeof bench.layout },
                           .seconds = 2,
                           .depth = 4 };
    if (read_options(invocation, &bench))
        return EXIT_USAGE;
    /* The first round is not counted: it pays for the daemon's and the kernel's allocations. */
    int result = report_library(fftd_connect(invocation->address, &bench.client)) ||
                 report_library(fftd_plan_create(bench.client, &bench.spec, &bench.plan)) ||
                 prepare_lanes(&bench) || measure(&bench, 0) || measure(&bench, bench.seconds) ||
                 print_result(&bench, arguments_option(invocation, "json"));
    fftd_close(bench.client);
    samples_release(&bench.samples);
    free(bench.lanes);
    return result;
}

const struct command bench_command = {
    .name = "bench",
    .operands = "[SPEC]",
    .most_operands = 1,
    .summary = "Measure a plain FFT (default: \"" DEFAULT_SPEC "\")",
    .options = { { "seconds", "N", "How long to measure (default: 2)" },
                 { "depth", "N", "Jobs in flight (default: 4)" },
                 { "inline", NULL, "Keep samples in ordinary memory, not shared buffers" },
                 { "json", NULL, "Print one JSON object" } },
    .run = run_bench,
};
