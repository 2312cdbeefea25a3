/* What the daemon keeps in order to be watched, and its HTTP pages. */
#ifndef DAEMON_REPORT_MONITOR_H
#define DAEMON_REPORT_MONITOR_H

#include "config/group.h"
#include "daemon/report/http.h"
#include "daemon/report/latency.h"
#include "gpu/worker/worker.h"

struct server;

struct monitor {
    struct http http;
    gid_t admin_group;
    struct latency *latencies; /* one for each worker */
    uint64_t now;              /* read once for each batch of finished jobs */
};

/* Before the loop runs, since it asks the name service. monitor_close() undoes both of these,
 * after a failure too. */
int monitor_open(struct server *server, struct fault *fault);
/* Once the engine has started. */
int monitor_track_workers(struct server *server, struct fault *fault);
void monitor_close(struct monitor *monitor);

/* For a job that was collected as done, and did not fail. */
void monitor_count_job(struct monitor *monitor, const struct job *job);

/* "ready", "starting", "stopping" or "device_lost". */
const char *monitor_state(const struct server *server);
bool monitor_is_ready(const struct server *server);

uint64_t monitor_memory_used(const struct worker *worker);

/* How long the worker has waited for its oldest chunk; 0 if it has none. */
uint64_t monitor_waited_ns(const struct worker *worker);

#endif
