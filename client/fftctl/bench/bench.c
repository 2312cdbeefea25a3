/* fftctl bench */
#include <fftd.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/bench/latency.h"
#include "client/fftctl/bench/operands.h"
#include "client/fftctl/bench/spot_check.h"
#include "client/fftctl/clock.h"
#include "client/fftctl/report.h"
#include "client/fftctl/samples.h"

#define DEFAULT_SPEC "fft cf32 1024x4096"
#define MAX_DEPTH 4096

/* One of the jobs or pieces in flight. Each has data of its own, so that a mix-up shows. */
struct lane {
    char *input, *output;
    struct spot_check check;
    double submitted;
};

struct bench {
    const char *text;
    struct fftd_spec spec;
    struct fftd_layout layout; /* for a stream, it has the room of a piece */
    double seconds;
    int64_t depth;
    int64_t piece; /* samples; 0 to measure jobs */
    bool is_inline, is_checked;

    fftd_client *client;
    fftd_plan *plan;
    fftd_stream *stream;
    struct samples samples;
    struct lane *lanes;

    double elapsed;
    uint64_t output_bytes;
    struct latency latency;
};

static int check_shape(const struct bench *bench)
{
    bool is_empty = bench->layout.input_bytes == 0;
    if (bench->piece && !is_empty)
        return report_usage("\"%s\": with --piece, give the stream's axis the size 0", bench->text);
    if (!bench->piece && is_empty)
        return report_usage("\"%s\": has no samples to measure; a stream needs --piece",
                            bench->text);
    return 0;
}

static int read_options(const struct invocation *invocation, struct bench *bench)
{
    bench->text = invocation->operand_count ? invocation->operands[0] : DEFAULT_SPEC;
    bench->is_inline = arguments_option(invocation, "inline");
    if (fftd_spec_parse(bench->text, &bench->spec) ||
        fftd_spec_layout(&bench->spec, &bench->layout))
        return report_usage("\"%s\": %s", bench->text, fftd_last_error());
    if (arguments_positive(invocation, "seconds", &bench->seconds) ||
        arguments_integer(invocation, "depth", 1, MAX_DEPTH, &bench->depth) ||
        arguments_integer(invocation, "piece", 1, INT64_MAX, &bench->piece))
        return EXIT_USAGE;
    bench->is_checked = !bench->piece && spot_check_covers(&bench->spec);
    return check_shape(bench);
}

static int open_plan_or_stream(struct bench *bench)
{
    struct fftd_layout *layout = &bench->layout;
    uint64_t count = (uint64_t)bench->piece;
    if (!count)
        return report_library(fftd_plan_create(bench->client, &bench->spec, &bench->plan));
    return report_library(fftd_stream_open(bench->client, &bench->spec, &bench->stream)) ||
           report_library(fftd_stream_bytes(bench->stream, count, &layout->output_bytes)) ||
           operands_piece_bytes(&bench->spec, count, &layout->input_bytes);
}

static int prepare_lanes(struct bench *bench, unsigned short seed[3])
{
    size_t depth = (size_t)bench->depth;
    if (samples_allocate(&bench->samples, bench->client, &bench->layout, depth,
                         bench->is_inline ? SHARING_NEVER : SHARING_ALWAYS))
        return EXIT_FAILURE;
    bench->lanes = calloc(depth, sizeof *bench->lanes);
    if (!bench->lanes)
        return report_failure("out of memory");
    for (size_t i = 0; i < depth; i++) {
        struct lane *lane = &bench->lanes[i];
        lane->input = bench->samples.input + i * bench->layout.input_bytes;
        lane->output = bench->samples.output + i * bench->layout.output_bytes;
        operands_fill_input(&bench->spec, lane->input, bench->layout.input_bytes, seed);
        if (bench->is_checked)
            spot_check_prepare(&lane->check, &bench->spec, &bench->layout, lane->input, seed);
    }
    return 0;
}

static int submit(struct bench *bench, struct lane *lane)
{
    if (bench->is_checked)
        spot_check_poison(&lane->check, lane->output);
    lane->submitted = clock_seconds();
    if (bench->stream) {
        const struct fftd_piece piece = { .size = sizeof piece,
                                          .input = lane->input,
                                          .count = (uint64_t)bench->piece,
                                          .output = lane->output,
                                          .context = lane };
        return report_library(fftd_stream_push(bench->stream, &piece, NULL));
    }
    const struct fftd_job job = {
        .size = sizeof job, .input = lane->input, .output = lane->output, .context = lane
    };
    return report_library(fftd_submit(bench->plan, &job, NULL));
}

/* Keeps every lane busy for `seconds`, and runs each at least once. */
static int measure(struct bench *bench, double seconds)
{
    bench->latency = (struct latency){ 0 };
    bench->output_bytes = 0;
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
        bench->output_bytes += outcome.output_bytes;
        if (bench->is_checked && spot_check_verify(&lane->check, lane->output))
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
    double output_rate = (double)bench->output_bytes / bench->elapsed / 1e9;
    double sample_rate = rate * (double)bench->piece;
    double median = latency_percentile(&bench->latency, 0.5) * 1e6;
    double p99 = latency_percentile(&bench->latency, 0.99) * 1e6;
    double p999 = latency_percentile(&bench->latency, 0.999) * 1e6;
    if (!as_json) {
        printf("%s, %s, %" PRId64 " in flight\n", bench->text,
               bench->is_inline ? "inline" : "shared buffers", bench->depth);
        printf("%-8s %" PRIu64 " in %.2f s, %s: %.1f %s/s\n", bench->piece ? "Pieces" : "Jobs",
               bench->latency.count, bench->elapsed,
               bench->is_checked ? "each spot-checked" : "not checked", rate,
               bench->piece ? "pieces" : "jobs");
        if (bench->piece)
            printf("Stream   %.4g samples/s in each channel\n", sample_rate);
        printf("Samples  %.3f GB/s in, %.3f GB/s out\n", input_rate, output_rate);
        printf("Latency  median %.0f us, p99 %.0f us, p99.9 %.0f us\n", median, p99, p999);
        if (!bench->is_checked)
            puts("The spot check can verify only a plain FFT of f32, f64, cf32 or cf64.");
        return 0;
    }
    json_t *result = json_pack("{ss sb sI sI sf sf sf sf sf sf sf sb}", "spec", bench->text,
                               "inline", bench->is_inline, "depth", (json_int_t)bench->depth,
                               "jobs", (json_int_t)bench->latency.count, "seconds", bench->elapsed,
                               "jobs_per_s", rate, "input_gb_per_s", input_rate, "output_gb_per_s",
                               output_rate, "latency_median_us", median, "latency_p99_us", p99,
                               "latency_p999_us", p999, "checked", bench->is_checked);
    if (!result ||
        (bench->piece && json_object_set_new(result, "samples_per_s", json_real(sample_rate)))) {
        json_decref(result);
        return report_failure("out of memory");
    }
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
    unsigned short seed[3] = { 1, 2, 3 };
    /* The first round is not counted: it pays for the daemon's and the kernel's allocations. */
    int result = report_library(fftd_connect(invocation->address, &bench.client)) ||
                 operands_upload(bench.client, &bench.spec, seed) || open_plan_or_stream(&bench) ||
                 prepare_lanes(&bench, seed) || measure(&bench, 0) ||
                 measure(&bench, bench.seconds) ||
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
    .summary = "Measure a job or a stream (default: \"" DEFAULT_SPEC "\")",
    .options = { { "seconds", "N", "How long to measure (default: 2)" },
                 { "depth", "N", "Jobs in flight (default: 4)" },
                 { "piece", "N", "Measure a stream, in pieces of N samples" },
                 { "inline", NULL, "Keep samples in ordinary memory, not shared buffers" },
                 { "json", NULL, "Print one JSON object" } },
    .run = run_bench,
};
