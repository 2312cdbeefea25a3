/* fftctl status */
#include <stdlib.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/report.h"
#include "client/fftctl/status/overview.h"

static struct cell bytes(const json_t *object, const char *key)
{
    return cell_bytes(number_at(object, key));
}

static struct cell duration(const json_t *object, const char *key)
{
    return cell_duration(number_at(object, key));
}

static void print_device(const json_t *device)
{
    const json_t *memory = json_object_get(device, "memory");
    const json_t *cache = json_object_get(device, "plan_cache");
    const json_t *queue = json_object_get(device, "queue");
    const json_t *latency = json_object_get(device, "latency");
    printf("\nDevice %.0f: ", number_at(device, "index"));
    print_text_at(stdout, device, "name");
    if (json_object_get(device, "bus_id")) {
        fputs("\n  Card     ", stdout);
        print_text_at(stdout, device, "bus_id");
        fputs(", ", stdout);
        print_text_at(stdout, device, "uuid");
    }
    printf("\n  Memory   %s used, %s budget, %s in all\n", bytes(memory, "used").text,
           bytes(memory, "budget").text, bytes(memory, "total").text);
    printf("  Plans    %.0f cached in %s, %.0f kept; %.0f hits, %.0f misses, %.0f evictions\n",
           number_at(cache, "count"), bytes(cache, "bytes").text, number_at(cache, "kept"),
           number_at(cache, "hits"), number_at(cache, "misses"), number_at(cache, "evictions"));
    printf("  Work     %.0f jobs, %.0f chunks; %.0f queued", number_at(device, "completed"),
           number_at(device, "chunks"), number_at(queue, "jobs"));
    if (number_at(queue, "wait_ns") > 0)
        printf(", on one chunk for %s", duration(queue, "wait_ns").text);
    printf("\n  Copies   %s up at %s, %s down at %s\n", bytes(device, "uploaded_bytes").text,
           cell_rate(number_at(device, "upload_bytes_per_s")).text,
           bytes(device, "downloaded_bytes").text,
           cell_rate(number_at(device, "download_bytes_per_s")).text);
    printf("  Latency  %.0f recent jobs: p50 %s, p90 %s, p99 %s, max %s\n",
           number_at(latency, "jobs"), duration(latency, "p50_ns").text,
           duration(latency, "p90_ns").text, duration(latency, "p99_ns").text,
           duration(latency, "max_ns").text);
}

static struct cell completed(const json_t *client, const void *unused)
{
    (void)unused;
    return cell_count(number_at(client, "completed"));
}

static int print_for_people(const char *json)
{
    json_t *status = overview_parse(json);
    if (!status)
        return report_failure("cannot read the daemon's status");
    overview_print_summary(stdout, status);
    const json_t *devices = json_object_get(status, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++)
        print_device(json_array_get(devices, i));
    overview_print_usage(stdout, status);
    overview_print_clients(stdout, status, (struct client_column){ "COMPLETED", completed, NULL });
    json_decref(status);
    return 0;
}

static int run_status(const struct invocation *invocation)
{
    char *json;
    int result = report_library(overview_fetch(invocation->address, &json));
    if (!result && arguments_option(invocation, "json"))
        puts(json);
    else if (!result)
        result = print_for_people(json);
    free(json);
    return result;
}

const struct command status_command = {
    .name = "status",
    .operands = "",
    .summary = "Show the daemon's devices, clients and limits",
    .options = { { "json", NULL, "Print one JSON object" } },
    .run = run_status,
};
