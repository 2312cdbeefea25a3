#include "daemon/report/monitor.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/report/metrics.h"
#include "daemon/server.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define HTTP_TIMEOUT_MS 10000

static const char ready[] = "ready";

const char *monitor_state(const struct server *server)
{
    struct fault loss;
    if (engine_health(&server->engine, &loss))
        return "device_lost";
    if (server->phase == PHASE_STARTING)
        return "starting";
    return server->phase == PHASE_SERVING ? ready : "stopping";
}

bool monitor_is_ready(const struct server *server)
{
    return monitor_state(server) == ready;
}

static unsigned write_readiness(void *server, FILE *body)
{
    const char *state = monitor_state(server);
    fprintf(body, "%s\n", state);
    return state == ready ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_metrics(void *server, FILE *body)
{
    metrics_write(server, body);
    return MHD_HTTP_OK;
}

static const struct http_page pages[] = {
    { "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics },
    { "/ready", "text/plain", write_readiness },
    { NULL },
};

int monitor_open(struct server *server, struct fault *fault)
{
    const struct settings *settings = &server->settings;
    struct http *http = &server->monitor.http;
    if (group_find(settings->admin_group, &server->monitor.admin_group, fault))
        return fault_set(fault, fault->code, "admin_group: %s", fault->message);
    if (!*settings->http.host)
        return 0;
    http->pages = pages;
    http->context = server;
    http->timeout_ms = smaller(HTTP_TIMEOUT_MS, settings->read_timeout_ms);
    if (http_open(http, &server->loop, &settings->http, fault))
        return fault_set(fault, fault->code, "http: %s", fault->message);
    struct endpoint bound = listener_endpoint(&http->listener);
    log_line(LOG_LEVEL_INFO, "serving http://%s/metrics", endpoint_format(&bound).text);
    return 0;
}

int monitor_track_workers(struct server *server, struct fault *fault)
{
    server->monitor.latencies = calloc(server->engine.worker_count, sizeof(struct latency));
    return server->monitor.latencies ? 0 : fault_no_memory(fault);
}

void monitor_close(struct monitor *monitor)
{
    http_close(&monitor->http);
    free(monitor->latencies);
    monitor->latencies = NULL;
}

void monitor_count_job(struct monitor *monitor, const struct job *job)
{
    if (job->worker != ANY_WORKER)
        latency_add(&monitor->latencies[job->worker], monitor->now,
                    excess(monitor->now, job->submitted_at));
}

uint64_t monitor_memory_used(const struct worker *worker)
{
    return worker->bulk.capacity + worker->express.capacity + worker->plans.all.bytes +
           worker->tables.bytes;
}

static uint64_t waited_ns(const struct lane *lane)
{
    uint64_t since = lane->waiting_since;
    return since ? excess(clock_ns(), since) : 0;
}

uint64_t monitor_waited_ns(const struct worker *worker)
{
    return larger(waited_ns(&worker->bulk), waited_ns(&worker->express));
}
