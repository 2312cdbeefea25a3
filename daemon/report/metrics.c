#include "daemon/report/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "protocol/common/clock.h"
#include "protocol/common/macros.h"
#include "protocol/common/text.h"

/* The histogram's bounds are these powers of two, in nanoseconds: 8 us to 69 s. */
#define FIRST_BOUND 13
#define LAST_BOUND 36
#define WORKER_LABELS "worker=\"%u\",device=\"%u\""

/* A name that ends in _total is a counter's, and one with _seconds has a value in nanoseconds. */
struct family {
    const char *name, *help;
};

static void begin_as(FILE *stream, struct family family, const char *type)
{
    fprintf(stream, "# HELP fftd_%s %s\n# TYPE fftd_%s %s\n", family.name, family.help, family.name,
            type);
}

static void begin(FILE *stream, struct family family)
{
    begin_as(stream, family, strstr(family.name, "_total") ? "counter" : "gauge");
}

static void print_seconds(FILE *stream, uint64_t ns)
{
    fprintf(stream, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
}

static void end_sample(FILE *stream, const char *name, uint64_t value)
{
    fputc(' ', stream);
    if (strstr(name, "_seconds") && !strstr(name, "_count"))
        print_seconds(stream, value);
    else
        fprintf(stream, "%" PRIu64, value);
    fputc('\n', stream);
}

static void add_single(FILE *stream, struct family family, uint64_t value)
{
    begin(stream, family);
    fprintf(stream, "fftd_%s", family.name);
    end_sample(stream, family.name, value);
}

static void print_label(FILE *stream, const char *label, const char *value)
{
    char printable[256];
    text_copy_printable(printable, sizeof printable, value, strlen(value));
    fprintf(stream, "%s=\"", label);
    for (const char *next = printable; *next; next++)
        fprintf(stream, "%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
    fputc('"', stream);
}

static void add_resources(FILE *stream, struct family family, const uint64_t *amounts)
{
    begin(stream, family);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        fprintf(stream, "fftd_%s{resource=\"%s\"} %" PRIu64 "\n", family.name,
                resource_names[resource], amounts[resource]);
}

static void add_daemon(FILE *stream, const struct service *service)
{
    struct engine_stats engine = engine_stats(service->engine);
    begin(stream, (struct family){ "build_info", "The daemon's version and backend." });
    fputs("fftd_build_info{version=\"" FFTD_VERSION "\",", stream);
    print_label(stream, "backend", engine.backend);
    fputs("} 1\n", stream);
    add_single(stream, (struct family){ "ready", "1 while the daemon takes jobs." },
               service_is_ready(service));
    add_single(stream, (struct family){ "uptime_seconds", "Time since the daemon started." },
               clock_ns() - service->started_at);
    add_single(stream, (struct family){ "jobs_completed_total", "Jobs that gave a result." },
               service->tally.completed);
    add_single(stream, (struct family){ "jobs_failed_total", "Admitted jobs that gave none." },
               service->tally.failed);
    add_single(stream, (struct family){ "ring_jobs_total", "Completed jobs that came by a ring." },
               service->tally.ring_jobs);
    add_single(stream, (struct family){ "jobs_queued", "Jobs that wait for a device or run." },
               engine.unfinished_jobs);
    begin(stream, (struct family){ "errors_total", "Errors and refusals sent to clients." });
    for (int code = FAULT_INVALID; code < FAULT_CODE_COUNT; code++)
        if (fault_is_on_wire(code))
            fprintf(stream, "fftd_errors_total{code=\"%s\"} %" PRIu64 "\n", fault_name(code),
                    service->tally.errors[code]);
    add_resources(stream, (struct family){ "resource_usage", "What all clients hold." },
                  service->ledger.all.used);
    uint64_t limits[RESOURCE_COUNT];
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        limits[resource] = ledger_limit(&service->ledger, resource, SCOPE_ALL);
    add_resources(stream, (struct family){ "resource_limit", "What all clients may hold." },
                  limits);
    add_single(stream, (struct family){ "staging_bytes", "The daemon's own pinned memory." },
               service->staging.bytes);
}

static void add_for_worker(FILE *stream, const char *name, const struct worker_stats *worker,
                           uint64_t value)
{
    fprintf(stream, "fftd_%s{" WORKER_LABELS "}", name, worker->number, worker->device_index);
    end_sample(stream, name, value);
}

struct figure {
    struct family family;
    uint64_t value;
};

/* Gives one with no name past the last. */
static struct figure worker_figure(const struct worker_stats *worker, size_t index)
{
    const struct figure figures[] = {
        { { "device_memory_bytes", "The device's memory." }, worker->memory.total },
        { { "device_memory_budget_bytes", "What the worker may use of it." },
          worker->memory.budget },
        { { "device_memory_used_bytes", "What the worker uses of it." }, worker->memory.used },
        { { "device_wait_seconds", "How long its oldest chunk has been waited for." },
          worker->waited_ns },
        { { "device_chunks_total", "Chunks of jobs that ran." }, worker->chunks },
        { { "device_uploaded_bytes_total", "Copied to the device." }, worker->uploaded_bytes },
        { { "device_upload_seconds_total", "Time in copies to the device." }, worker->upload_ns },
        { { "device_downloaded_bytes_total", "Copied from the device." },
          worker->downloaded_bytes },
        { { "device_download_seconds_total", "Time in copies from the device." },
          worker->download_ns },
        { { "plan_cache_plans", "Cached plans." }, worker->plans.count },
        { { "plan_cache_bytes", "Memory in cached plans." }, worker->plans.bytes },
        { { "plan_cache_hits_total", "Uses of a cached plan." }, worker->plans.hits },
        { { "plan_cache_misses_total", "Plans that had to be built." }, worker->plans.misses },
        { { "plan_cache_evictions_total", "Plans dropped to make room." },
          worker->plans.evictions },
    };
    return index < COUNT_OF(figures) ? figures[index] : (struct figure){ 0 };
}

static void add_workers(FILE *stream, const struct engine *engine)
{
    unsigned count = engine_stats(engine).worker_count;
    struct worker_stats worker = engine_worker_stats(engine, 0);
    begin(stream, (struct family){ "device_info", "The device of each worker." });
    for (unsigned number = 0; number < count; number++) {
        worker = engine_worker_stats(engine, number);
        fprintf(stream, "fftd_device_info{" WORKER_LABELS ",", number, worker.device_index);
        print_label(stream, "name", worker.name);
        fputs("} 1\n", stream);
    }
    struct family family;
    for (size_t i = 0; (family = worker_figure(&worker, i).family).name; i++) {
        begin(stream, family);
        for (unsigned number = 0; number < count; number++) {
            worker = engine_worker_stats(engine, number);
            add_for_worker(stream, family.name, &worker, worker_figure(&worker, i).value);
        }
    }
}

static void add_latency(FILE *stream, const struct worker_stats *worker,
                        const struct latency *latency)
{
    for (unsigned power = FIRST_BOUND; power <= LAST_BOUND + 1; power++) {
        uint64_t bound = UINT64_C(1) << power;
        bool is_last = power > LAST_BOUND;
        fprintf(stream, "fftd_job_duration_seconds_bucket{" WORKER_LABELS ",le=\"", worker->number,
                worker->device_index);
        if (is_last)
            fputs("+Inf", stream);
        else
            print_seconds(stream, bound);
        fprintf(stream, "\"} %" PRIu64 "\n",
                is_last ? latency->all.count : latency_count_below(latency, bound));
    }
    add_for_worker(stream, "job_duration_seconds_sum", worker, latency->all.sum_ns);
    add_for_worker(stream, "job_duration_seconds_count", worker, latency->all.count);
}

void metrics_write(const struct service *service, FILE *stream)
{
    add_daemon(stream, service);
    add_workers(stream, service->engine);
    begin_as(stream, (struct family){ "job_duration_seconds", "From queueing a job to its reply." },
             "histogram");
    for (unsigned i = 0; i < engine_stats(service->engine).worker_count; i++) {
        struct worker_stats worker = engine_worker_stats(service->engine, i);
        add_latency(stream, &worker, &service->latencies[i]);
    }
}
