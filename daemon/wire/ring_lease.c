#include "daemon/wire/ring_lease.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/wire/decode.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

/* Ending a lease stalls its client, so one that mixes its jobs should seldom get one. */
#define WARM_STREAK 64

/* False for an entry that no lease takes. */
static bool read_pattern(const volatile struct ring_entry *entry, struct ring_pattern *pattern)
{
    unsigned flags = entry->flags;
    *pattern = (struct ring_pattern){ .plan = entry->subject,
                                      .rows = flags & RING_HAS_ROWS ? entry->rows : 0,
                                      .arrays = decode_entry_arrays(entry, flags),
                                      .flags = flags,
                                      .priority = entry->priority };
    return entry->op == RING_RUN && !entry->deadline_us &&
           (flags | RING_RUN_FLAGS) == RING_RUN_FLAGS && pattern->priority < PRIORITY_COUNT;
}

static bool are_alike(const struct ring_pattern *pattern, const struct ring_cursor *cursor,
                      uint32_t first, uint32_t end)
{
    if (end > RING_ENTRIES)
        return false;
    /* They come from another core's cache, so all are fetched at once. */
    for (uint32_t i = first; i < end; i++)
        __builtin_prefetch(ring_waiting_entry(cursor, i));
    for (uint32_t i = first; i < end; i++) {
        struct ring_pattern other;
        if (!read_pattern(ring_waiting_entry(cursor, i), &other) ||
            memcmp(pattern, &other, sizeof other) != 0)
            return false;
    }
    return true;
}

void ring_streak_add(struct ring_streak *streak, const volatile struct ring_entry *entry)
{
    struct ring_pattern pattern;
    if (!read_pattern(entry, &pattern))
        streak->length = 0;
    else if (memcmp(&pattern, &streak->pattern, sizeof pattern) != 0)
        *streak = (struct ring_streak){ .pattern = pattern, .length = 1 };
    else if (streak->length < WARM_STREAK)
        streak->length++;
}

bool ring_streak_is_warm(const struct ring_streak *streak, const struct ring_cursor *cursor,
                         uint32_t waiting)
{
    return streak->length == WARM_STREAK && are_alike(&streak->pattern, cursor, 0, waiting);
}

static struct ring_lease *lease_of(struct job_source *source)
{
    return CONTAINER_OF(source, struct ring_lease, source);
}

/* A client that has rewritten the entry's pattern since it was checked still gets the lease's. */
static bool take(struct ring_lease *lease, struct source_job *job)
{
    const volatile struct ring_entry *entry = ring_waiting_entry(&lease->cursor, 0);
    struct place input = { .is_given = true,
                           .buffer = entry->input_buffer,
                           .offset = entry->input_offset };
    struct place output = { .is_given = true,
                            .buffer = entry->output_buffer,
                            .offset = entry->output_offset };
    if (!lease_locate(&lease->lease, input, output, job))
        return false;
    job->id = entry->id;
    lease->cursor.taken++;
    lease->checked--;
    return true;
}

/* It looks at every waiting entry, so that an urgent one does not wait behind the others. */
static unsigned fetch(struct job_source *source, struct source_job *jobs, unsigned room,
                      bool *is_over)
{
    struct ring_lease *lease = lease_of(source);
    uint32_t waiting = ring_count_waiting(&lease->cursor);
    lease->left_an_entry = !are_alike(&lease->pattern, &lease->cursor, lease->checked, waiting);
    lease->checked = waiting;
    *is_over = lease->left_an_entry || lease->is_recalled;
    for (unsigned count = 0;; count++) {
        if (*is_over || count == smaller(waiting, room))
            return count;
        if (!take(lease, &jobs[count])) {
            *is_over = lease->left_an_entry = true;
            return count;
        }
    }
}

static void end(struct job_source *source, uint64_t id, uint64_t took_ns, const struct fault *fault)
{
    struct ring_lease *lease = lease_of(source);
    if (fault) {
        lease->failed_ids[lease->failed_count++] = id;
        lease->fault = *fault;
        return;
    }
    lease->took_ns[lease->cursor.completed - lease->cursor.published] = took_ns;
    ring_add_completion(&lease->cursor, id);
}

static void publish(struct job_source *source, int worker)
{
    struct ring_lease *lease = lease_of(source);
    struct ring_cursor *cursor = &lease->cursor;
    lease_count_successes(&lease->lease, worker, lease->took_ns,
                          cursor->completed - cursor->published);
    if (!ring_publish(cursor))
        return;
    lease->owes_wake = true;
    wakeup_notify(lease->wakeup);
}

struct ring_lease *ring_lease_open(struct session *session, struct wakeup *wakeup,
                                   const struct ring_pattern *pattern,
                                   const struct ring_cursor *cursor)
{
    struct ring_lease *lease = calloc(1, sizeof *lease);
    if (!lease)
        return NULL;
    lease->wakeup = wakeup;
    lease->source = (struct job_source){ .fetch = fetch, .end = end, .publish = publish };
    lease->pattern = *pattern;
    lease->cursor = *cursor;
    const struct request request = { .session = session,
                                     .has_plan = true,
                                     .plan = pattern->plan,
                                     .has_rows = pattern->flags & RING_HAS_ROWS,
                                     .rows = pattern->rows,
                                     .arrays = pattern->arrays,
                                     .priority = pattern->priority };
    if (lease_open(&lease->lease, &request, &lease->source))
        return lease;
    free(lease);
    return NULL;
}

void ring_lease_recall(struct ring_lease *lease)
{
    if (!atomic_exchange(&lease->is_recalled, true))
        lease_recall(&lease->lease);
}

bool ring_lease_close(struct ring_lease *lease, struct ring_cursor *cursor)
{
    struct session *session = lease->lease.session;
    bool has_served = lease->cursor.taken != cursor->taken;
    bool may_renew =
        has_served && !lease->is_recalled && !lease->left_an_entry && !lease->failed_count;
    *cursor = lease->cursor;
    session->service->tally.failed += lease->failed_count;
    for (unsigned i = 0; i < lease->failed_count; i++)
        session_refuse(session, &lease->failed_ids[i], &lease->fault);
    lease_close(&lease->lease);
    free(lease);
    return may_renew;
}
