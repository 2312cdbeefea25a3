/* fftctl top */
#include <fftd.h>
#include <stdlib.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/clock.h"
#include "client/fftctl/report.h"
#include "client/fftctl/screen.h"
#include "client/fftctl/status/overview.h"

#define MAX_INTERVAL_S 86400
#define DEVICE_ROW "%3s %8s %10s %10s %8s %8s %10s %6s  "

struct sample {
    json_t *status; /* NULL if the daemon gave none */
    double taken_at;
    char failure[400];
};

/* What rates are measured against. */
struct interval {
    const json_t *before; /* NULL unless the same daemon gave it */
    double seconds;
};

/* Each sample has a connection of its own, so a restart of the daemon needs no other care. */
static struct sample take_sample(const char *address)
{
    struct sample sample = { 0 };
    char *json;
    int error = overview_fetch(address, &json);
    sample.taken_at = clock_seconds();
    sample.status = error ? NULL : overview_parse(json);
    if (!sample.status)
        snprintf(sample.failure, sizeof sample.failure, "%s",
                 error ? fftd_last_error() : "cannot read the daemon's status");
    free(json);
    return sample;
}

static struct interval interval_between(const struct sample *earlier, const struct sample *later)
{
    const json_t *before = earlier->status, *after = later->status;
    /* In a container, every daemon may get the same pid. */
    bool is_same = number_at(before, "pid") == number_at(after, "pid") &&
                   number_at(before, "uptime_s") <= number_at(after, "uptime_s");
    return (struct interval){ is_same ? before : NULL, later->taken_at - earlier->taken_at };
}

static struct cell rate(struct cell (*format)(double value), const json_t *before,
                        const json_t *after, const char *key, double seconds)
{
    double growth = number_at(after, key) - number_at(before, key);
    return before && growth >= 0 ? format(growth / seconds) : (struct cell){ "-" };
}

static struct cell hit_share(const json_t *cache)
{
    double hits = number_at(cache, "hits"), uses = hits + number_at(cache, "misses");
    struct cell cell = { "-" };
    if (uses > 0)
        snprintf(cell.text, sizeof cell.text, "%.1f%%", 100 * hits / uses);
    return cell;
}

static void print_devices(FILE *stream, const json_t *status, const struct interval *interval)
{
    const json_t *devices = json_object_get(status, "devices");
    fprintf(stream, "\n" DEVICE_ROW "NAME\n", "DEV", "JOBS/S", "UP", "DOWN", "P50", "P99", "MEMORY",
            "HITS");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        const json_t *before = json_array_get(json_object_get(interval->before, "devices"), i);
        const json_t *latency = json_object_get(device, "latency");
        fprintf(stream, DEVICE_ROW, cell_count(number_at(device, "index")).text,
                rate(cell_count, before, device, "completed", interval->seconds).text,
                rate(cell_rate, before, device, "uploaded_bytes", interval->seconds).text,
                rate(cell_rate, before, device, "downloaded_bytes", interval->seconds).text,
                cell_duration(number_at(latency, "p50_ns")).text,
                cell_duration(number_at(latency, "p99_ns")).text,
                cell_bytes(number_at(json_object_get(device, "memory"), "used")).text,
                hit_share(json_object_get(device, "plan_cache")).text);
        print_text_at(stream, device, "name");
        fputc('\n', stream);
    }
}

static struct cell client_rate(const json_t *client, const void *context)
{
    const struct interval *interval = context;
    const json_t *earlier = json_object_get(interval->before, "clients"), *before;
    size_t i = 0;
    while ((before = json_array_get(earlier, i)) &&
           number_at(before, "number") != number_at(client, "number"))
        i++;
    return rate(cell_count, before, client, "completed", interval->seconds);
}

static bool show(const struct sample *earlier, const struct sample *sample)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return false;
    if (sample->status) {
        struct interval interval = interval_between(earlier, sample);
        overview_print_summary(stream, sample->status);
        print_devices(stream, sample->status, &interval);
        overview_print_usage(stream, sample->status);
        overview_print_clients(stream, sample->status,
                               (struct client_column){ "JOBS/S", client_rate, &interval });
    } else {
        fputs("Waiting for the daemon: ", stream);
        report_text(stream, sample->failure);
        fputc('\n', stream);
    }
    bool is_shown = fclose(stream) == 0 && screen_show(text);
    free(text);
    return is_shown;
}

static int watch(const char *address, double seconds, int64_t count)
{
    struct sample earlier = { 0 }, sample = take_sample(address);
    if (!sample.status)
        return report_failure("%s", sample.failure);
    bool is_shown;
    screen_open();
    while ((is_shown = show(&earlier, &sample)) && --count > 0 && screen_wait(seconds)) {
        json_decref(earlier.status);
        earlier = sample;
        sample = take_sample(address);
    }
    screen_close();
    json_decref(earlier.status);
    json_decref(sample.status);
    return is_shown ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_top(const struct invocation *invocation)
{
    double seconds = 1;
    int64_t count = INT64_MAX;
    if (arguments_positive(invocation, "interval", &seconds) ||
        arguments_integer(invocation, "count", 1, INT64_MAX, &count))
        return EXIT_USAGE;
    if (seconds > MAX_INTERVAL_S)
        return report_usage("--interval: the most is %d", MAX_INTERVAL_S);
    return watch(invocation->address, seconds, count);
}

const struct command top_command = {
    .name = "top",
    .operands = "",
    .summary = "Show the status live, with rates; q quits",
    .options = { { "interval", "SECONDS", "The time between updates (default: 1)" },
                 { "count", "N", "Stop after this many" } },
    .run = run_top,
};
