#include "daemon/report/monitor.h"

#include <microhttpd.h>

#include "daemon/base/log.h"
#include "daemon/report/metrics.h"
#include "daemon/session/lease.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define HTTP_TIMEOUT_MS 10000

static unsigned write_readiness(void *service, FILE *body)
{
    fprintf(body, "%s\n", service_state(service));
    return service_is_ready(service) ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_metrics(void *service, FILE *body)
{
    leases_tally(service);
    metrics_write(service, body);
    return MHD_HTTP_OK;
}

static const struct http_page pages[] = {
    { "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics },
    { "/ready", "text/plain", write_readiness },
    { NULL },
};

int monitor_open(struct http *http, uv_loop_t *loop, struct service *service, struct fault *fault)
{
    const struct settings *settings = service->settings;
    if (!*settings->http.host)
        return 0;
    http->pages = pages;
    http->context = service;
    http->timeout_ms = smaller(HTTP_TIMEOUT_MS, settings->read_timeout_ms);
    if (http_open(http, loop, &settings->http, fault))
        return fault_set(fault, fault->code, "http: %s", fault->message);
    struct endpoint bound = listener_endpoint(&http->listener);
    log_line(LOG_LEVEL_INFO, "serving http://%s/metrics", endpoint_format(&bound).text);
    return 0;
}
