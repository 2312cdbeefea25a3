#include "daemon/session/service.h"

#include <stdlib.h>

#include "daemon/session/run.h"
#include "protocol/common/clock.h"

static const char ready[] = "ready";

int service_start(struct service *service, struct engine *engine, struct fault *fault)
{
    service->engine = engine;
    service->pinner.engine = engine;
    service->pinner.slice = service->settings->pin_slice;
    TAILQ_INIT(&service->out_of_credit);
    ledger_init(&service->ledger, service->settings, engine);
    service->staging.ledger = &service->ledger;
    service->staging.pinner = &service->pinner;
    service->latencies = calloc(engine_stats(engine).worker_count, sizeof(struct latency));
    if (service->latencies ? pinner_start(&service->pinner, fault) : fault_no_memory(fault)) {
        free(service->latencies);
        return fault->code;
    }
    if (!staging_start(&service->staging, fault))
        return 0;
    service_stop(service);
    return fault->code;
}

void service_stop(struct service *service)
{
    pinner_stop(&service->pinner);
    runs_release_spares(service);
    free(service->latencies);
}

bool service_collect(struct service *service)
{
    service->collected_at = clock_ns();
    bool has_more = engine_collect(service->engine);
    return pinner_collect(&service->pinner) || has_more;
}

const char *service_state(const struct service *service)
{
    struct fault loss;
    if (engine_health(service->engine, &loss))
        return "device_lost";
    if (service->phase == PHASE_STARTING)
        return "starting";
    return service->phase == PHASE_SERVING ? ready : "stopping";
}

bool service_is_ready(const struct service *service)
{
    return service_state(service) == ready;
}
