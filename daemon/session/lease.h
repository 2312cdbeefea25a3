/* A session that is lent to a worker, so that it can run jobs like one of its requests without the
 * loop. Meanwhile the session has no tasks and is given no requests. So its handles stand still,
 * and the worker can read them and needs no references. */
#ifndef DAEMON_SESSION_LEASE_H
#define DAEMON_SESSION_LEASE_H

#include <pthread.h>

#include "daemon/session/array.h"

struct lease {
    struct session *session;
    LIST_ENTRY(lease) link;
    struct prepared *prepared;
    struct arrays arrays;
    uint64_t ticket; /* of SOURCE_DEPTH jobs */
    struct submission *submission;
    struct job_sink sink;
    bool has_ended; /* the worker has let go, which wakes the session */

    pthread_mutex_t lock; /* for the successes that the service's tally still lacks */
    struct durations successes;
    int worker;
};

/* Whether it could be lent once its tasks have ended, which they soon will. */
bool lease_is_possible(const struct session *session);

/* Takes a zeroed lease, and a `run` of a plan. False if such jobs are not for a lease. */
bool lease_open(struct lease *lease, const struct request *request, struct job_source *source);
/* Ends it if no worker has it yet. One that has must hear from the source that it is over. */
void lease_recall(struct lease *lease);
/* Once it has ended. */
void lease_close(struct lease *lease);

/* These two are for the worker's thread. */

/* Finds a job's operands. False if a request with these places would be refused. */
bool lease_locate(const struct lease *lease, struct place input, struct place output,
                  struct source_job *job);
/* Before the client hears of them. */
void lease_count_successes(struct lease *lease, int worker, const uint64_t *took_ns,
                           unsigned count);

/* Brings the service's tally and latencies up to date. */
void leases_tally(struct service *service);

#endif
