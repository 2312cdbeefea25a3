#include "client/fftctl/status/overview.h"

#include <fftd.h>

#include "client/fftctl/report.h"

#define USAGE_LABEL "%-14.14s"
#define CLIENT_ROW "%7s %-10.10s %6s %10s %10s %5s %10s  "

static const struct {
    const char *key, *heading;
    struct cell (*format)(double value);
} resources[] = {
    { "connections", "CLIENTS", cell_count }, { "jobs", "JOBS", cell_count },
    { "buffers", "BUFFERS", cell_count },     { "pinned_bytes", "PINNED", cell_bytes },
    { "inline_bytes", "INLINE", cell_bytes }, { "plans", "PLANS", cell_count },
    { "device_bytes", "DEVICE", cell_bytes },
};
#define RESOURCE_COUNT (sizeof resources / sizeof *resources)

int overview_fetch(const char *address, char **json)
{
    fftd_client *client = NULL;
    *json = NULL;
    struct fftd_options options = { .size = sizeof options,
                                    .address = address,
                                    .reconnect_ms = FFTD_NO_RECONNECT };
    int error = fftd_connect_with(&options, &client);
    if (!error)
        error = fftd_status(client, json);
    fftd_close(client);
    return error;
}

json_t *overview_parse(const char *json)
{
    return json_loads(json, JSON_DECODE_INT_AS_REAL, NULL);
}

static void print_errors(FILE *stream, json_t *errors)
{
    const char *code;
    const json_t *count;
    unsigned shown = 0;
    fputs("Errors:", stream);
    json_object_foreach(errors, code, count)
    {
        if (json_number_value(count) <= 0)
            continue;
        fprintf(stream, "%s %.0f ", shown++ ? "," : "", json_number_value(count));
        report_text(stream, code);
    }
    fputs(shown ? "\n" : " none\n", stream);
}

void overview_print_summary(FILE *stream, const json_t *status)
{
    long seconds = (long)number_at(status, "uptime_s");
    fputs("fftd ", stream);
    print_text_at(stream, status, "version");
    fputs(", backend ", stream);
    print_text_at(stream, status, "backend");
    fprintf(stream, ", pid %.0f, up ", number_at(status, "pid"));
    if (seconds >= 86400)
        fprintf(stream, "%ld d ", seconds / 86400);
    fprintf(stream, "%ld:%02ld:%02ld, ", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    print_text_at(stream, status, "state");
    const json_t *jobs = json_object_get(status, "jobs");
    fprintf(stream, "\nJobs: %.0f completed, %.0f failed, %.0f queued\n",
            number_at(jobs, "completed"), number_at(jobs, "failed"), number_at(jobs, "queued"));
    print_errors(stream, json_object_get(status, "errors"));
}

static void print_usage_cell(FILE *stream, size_t resource, const char *text)
{
    fprintf(stream, " %*s", resources[resource].format == cell_bytes ? 10 : 7, text);
}

static void print_amounts(FILE *stream, const char *label, const json_t *object, const char *key)
{
    const json_t *amounts = json_object_get(object, key);
    fprintf(stream, USAGE_LABEL, label);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        print_usage_cell(stream, i, resources[i].format(number_at(amounts, resources[i].key)).text);
    fputc('\n', stream);
}

void overview_print_usage(FILE *stream, const json_t *status)
{
    fprintf(stream, "\n" USAGE_LABEL, "");
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        print_usage_cell(stream, i, resources[i].heading);
    fputc('\n', stream);
    print_amounts(stream, "Limit in all", status, "limits");
    print_amounts(stream, "In use", status, "usage");
    print_amounts(stream, "Limit per user", status, "user_limits");
    const json_t *users = json_object_get(status, "users");
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *user = json_array_get(users, i);
        print_amounts(stream, cell_user(user).text, user, "usage");
    }
}

void overview_print_clients(FILE *stream, const json_t *status, struct client_column column)
{
    const json_t *clients = json_object_get(status, "clients");
    fprintf(stream, "\n" CLIENT_ROW "NAME\n", "PID", "USER", "JOBS", "PINNED", "INLINE", "PLANS",
            column.heading);
    for (size_t i = 0; i < json_array_size(clients); i++) {
        const json_t *client = json_array_get(clients, i);
        const json_t *usage = json_object_get(client, "usage");
        const json_t *address = json_object_get(client, "address");
        fprintf(stream, CLIENT_ROW, address ? "tcp" : cell_count(number_at(client, "pid")).text,
                cell_user(client).text, cell_count(number_at(usage, "jobs")).text,
                cell_bytes(number_at(usage, "pinned_bytes")).text,
                cell_bytes(number_at(usage, "inline_bytes")).text,
                cell_count(number_at(usage, "plans")).text,
                column.cell(client, column.context).text);
        print_text_at(stream, client, "name");
        if (address) {
            fputs(" (", stream);
            print_text_at(stream, client, "address");
            fputc(')', stream);
        }
        fputc('\n', stream);
    }
    if (number_at(status, "clients_omitted") > 0)
        fprintf(stream, "and %.0f more, no busier\n", number_at(status, "clients_omitted"));
    if (!json_is_true(json_object_get(status, "all_users")))
        fputs("Only an administrator sees other users' clients.\n", stream);
}
