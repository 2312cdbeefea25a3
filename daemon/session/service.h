/* What all sessions share: the engine, the host's memory, the quotas and the counts. */
#ifndef DAEMON_SESSION_SERVICE_H
#define DAEMON_SESSION_SERVICE_H

#include "daemon/memory/staging.h"
#include "daemon/session/latency.h"

enum phase { PHASE_STARTING, PHASE_SERVING, PHASE_DRAINING, PHASE_ABORTING };

struct tally {
    uint64_t sessions, completed, failed, ring_jobs, leased_jobs;
    uint64_t errors[FAULT_CODE_COUNT];
};

/* Finished runs that are kept for reuse, apart by their size. */
enum run_pool { RUN_POOL_JOBS, RUN_POOL_PIECES, RUN_POOL_ORDERED, RUN_POOLS };

struct spare_runs {
    struct run *first;
    unsigned count;
};

struct service {
    /* Set by the owner. */
    const struct settings *settings;
    enum phase phase;
    uint64_t started_at;
    /* Some session waits for credit: credit_wake_all() is due in the next turn. */
    void (*on_out_of_credit)(struct service *service);
    uint64_t turn; /* counts the loop's */

    struct engine *engine;
    struct pinner pinner;
    struct staging staging;
    struct ledger ledger;
    TAILQ_HEAD(, session) out_of_credit;
    struct spare_runs spares[RUN_POOLS];
    LIST_HEAD(, lease) leases;
    unsigned lease_count;

    /* Both lack the latest jobs of leases until leases_tally(). */
    struct tally tally;
    struct latency *latencies; /* one for each worker */
    uint64_t collected_at;     /* read once for each batch of finished jobs */
};

/* Takes one that is zeroed but for the owner's members, the pinner's notify and the staging's
 * on_grown. */
int service_start(struct service *service, struct engine *engine, struct fault *fault);
/* Only after a start that succeeded, and once the staging memory is given back. */
void service_stop(struct service *service);

/* Acts on as much news of the engine and the pinner as suits one turn. True if there is more. */
bool service_collect(struct service *service);

/* "ready", "starting", "stopping" or "device_lost". */
const char *service_state(const struct service *service);
bool service_is_ready(const struct service *service);

#endif
