/* A ring that a worker serves by itself, while all its entries are alike (session/lease.h). An
 * entry that is not, or that would be refused, ends the lease and stays in the ring for the loop.
 */
#ifndef DAEMON_WIRE_RING_LEASE_H
#define DAEMON_WIRE_RING_LEASE_H

#include "daemon/base/wakeup.h"
#include "daemon/session/lease.h"
#include "daemon/wire/ring_cursor.h"

/* All of a `run` but its id and its operands. */
struct ring_pattern {
    uint64_t plan, rows;
    struct array_requests arrays;
    uint32_t flags, priority;
};

/* The latest entries that were alike. Zero it to start anew. */
struct ring_streak {
    struct ring_pattern pattern;
    unsigned length;
};

struct ring_lease {
    struct lease lease;
    struct wakeup *wakeup;
    atomic_bool is_recalled;
    atomic_bool owes_wake; /* to the client. The worker sets it, and notifies `wakeup`. */

    /* The worker's, until the lease has ended. */
    struct job_source source;
    struct ring_pattern pattern;
    struct ring_cursor cursor;
    uint32_t checked;   /* how many of the waiting entries are known to match the pattern */
    bool left_an_entry; /* to the loop, since it differs or would be refused */
    uint64_t took_ns[SOURCE_DEPTH]; /* of the unpublished completions */
    uint64_t failed_ids[SOURCE_DEPTH];
    unsigned failed_count;
    struct fault fault; /* theirs */
};

/* For each entry that the loop serves. */
void ring_streak_add(struct ring_streak *streak, const volatile struct ring_entry *entry);

/* Whether the streak is long enough to repay a lease, and all the waiting entries continue it. */
bool ring_streak_is_warm(const struct ring_streak *streak, const struct ring_cursor *cursor,
                         uint32_t waiting);

/* Takes over the cursor, which has published all. NULL if the pattern is not for a lease. */
struct ring_lease *ring_lease_open(struct session *session, struct wakeup *wakeup,
                                   const struct ring_pattern *pattern,
                                   const struct ring_cursor *cursor);

/* Has it end as soon as the jobs that it has taken are done. */
void ring_lease_recall(struct ring_lease *lease);

/* Once it has ended: refuses the jobs that failed, and gives the cursor back. Returns whether it
 * ended only for its age or for want of jobs. */
bool ring_lease_close(struct ring_lease *lease, struct ring_cursor *cursor);

#endif
