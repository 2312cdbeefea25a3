/* fftctl status */
#include <fftd.h>
#include <jansson.h>
#include <stdlib.h>

#include "client/fftctl/arguments.h"
#include "client/fftctl/report.h"

struct amount {
    char text[32];
};

/* A key that the daemon left out reads as 0. */
static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void print_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    report_text(stdout, text ? text : "?");
}

static struct amount count(const json_t *object, const char *key)
{
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%.0f", number(object, key));
    return amount;
}

static struct amount bytes(const json_t *object, const char *key)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL };
    double value = number(object, key);
    size_t unit = 0;
    for (; value >= 1024 && units[unit + 1]; unit++)
        value /= 1024;
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return amount;
}

static void print_summary(const json_t *status)
{
    long seconds = (long)number(status, "uptime_s");
    fputs("fftd ", stdout);
    print_string(status, "version");
    fputs(", backend ", stdout);
    print_string(status, "backend");
    printf(", pid %.0f, up ", number(status, "pid"));
    if (seconds >= 86400)
        printf("%ld d ", seconds / 86400);
    printf("%ld:%02ld:%02ld\n", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    const json_t *jobs = json_object_get(status, "jobs");
    printf("Jobs: %.0f completed, %.0f failed, %.0f queued\n", number(jobs, "completed"),
           number(jobs, "failed"), number(jobs, "queued"));
}

static void print_usage(const json_t *status)
{
    static const struct {
        const char *key, *label;
        struct amount (*format)(const json_t *object, const char *key);
    } rows[] = {
        { "connections", "Connections", count },     { "jobs", "Jobs in flight", count },
        { "buffers", "Shared buffers", count },      { "pinned_bytes", "Pinned memory", bytes },
        { "inline_bytes", "Inline samples", bytes }, { "plans", "Plan handles", count },
    };
    printf("\n%-16s%12s%12s\n", "", "In use", "Limit");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        printf("%-16s%12s%12s\n", rows[i].label,
               rows[i].format(json_object_get(status, "usage"), rows[i].key).text,
               rows[i].format(json_object_get(status, "limits"), rows[i].key).text);
}

static void print_device(const json_t *device)
{
    const json_t *memory = json_object_get(device, "memory");
    const json_t *cache = json_object_get(device, "plan_cache");
    printf("\nDevice %.0f: ", number(device, "index"));
    print_string(device, "name");
    printf("\n  Memory  %s used, %s budget, %s in all\n", bytes(memory, "used").text,
           bytes(memory, "budget").text, bytes(memory, "total").text);
    printf("  Plans   %.0f cached in %s, %.0f kept; %.0f hits, %.0f misses, %.0f evictions\n",
           number(cache, "count"), bytes(cache, "bytes").text, number(cache, "kept"),
           number(cache, "hits"), number(cache, "misses"), number(cache, "evictions"));
    printf("  Work    %.0f chunks, %s uploaded, %s downloaded\n", number(device, "chunks"),
           bytes(device, "uploaded_bytes").text, bytes(device, "downloaded_bytes").text);
}

static int print_for_people(const char *json)
{
    json_error_t error;
    json_t *status = json_loads(json, JSON_DECODE_INT_AS_REAL, &error);
    if (!status)
        return report_failure("cannot read the daemon's status: %s", error.text);
    print_summary(status);
    print_usage(status);
    const json_t *devices = json_object_get(status, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++)
        print_device(json_array_get(devices, i));
    json_decref(status);
    return 0;
}

static int run_status(const struct invocation *invocation)
{
    fftd_client *client = NULL;
    char *json = NULL;
    int result = report_library(fftd_connect(invocation->address, &client)) ||
                 report_library(fftd_status(client, &json));
    if (!result && arguments_option(invocation, "json"))
        puts(json);
    else if (!result)
        result = print_for_people(json);
    free(json);
    fftd_close(client);
    return result;
}

const struct command status_command = {
    .name = "status",
    .operands = "",
    .summary = "Show the daemon's devices, jobs and limits",
    .options = { { "json", NULL, "Print one JSON object" } },
    .run = run_status,
};
