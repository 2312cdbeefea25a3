#include "client/library/connection/ring.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "client/library/close.h"
#include "client/library/connection/connection.h"
#include "client/library/connection/progress.h"
#include "client/library/memfd.h"

static const struct request_kind ring_kind = {
    .op = "ring",
    .size = sizeof(struct request),
    .sends_descriptor = true,
};

static void on_answer(struct request *request)
{
    struct ring_end *ring = &request->connection->ring;
    close_once(&ring->descriptor);
    if (request->fault.code)
        ring_close(ring);
    else
        ring->is_open = true;
}

void ring_request(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    bool is_restoring = connection->state == CONNECTION_RESTORING;
    if (!ring->is_wanted || ring->shared || !(connection->features & FEATURE_RING) ||
        (!is_restoring && connection->state != CONNECTION_READY))
        return;
    ring->shared = memfd_make("fftd-ring", sizeof *ring->shared, &ring->descriptor);
    struct request *request = ring->shared ? request_create(connection, &ring_kind) : NULL;
    if (!request) {
        ring_close(ring);
        return;
    }
    ring->shared->daemon_sleeps = ring->shared->client_sleeps = 1;
    request->descriptor = ring->descriptor;
    request->is_setup = is_restoring;
    request->on_finish = on_answer;
    request_post(request);
}

void ring_close(struct ring_end *ring)
{
    if (!ring->shared)
        return;
    if (ring->shared != ring->polled)
        munmap(ring->shared, sizeof *ring->shared);
    close_once(&ring->descriptor);
    *ring =
        (struct ring_end){ .polled = ring->polled, .descriptor = -1, .is_wanted = ring->is_wanted };
}

bool ring_submit(struct connection *connection, struct request *request)
{
    struct ring_end *ring = &connection->ring;
    if (!ring->is_open || ring->unanswered == RING_ENTRIES)
        return false;
    struct ring *shared = ring->shared;
    struct ring_entry *entry = &shared->entries[ring->submitted % RING_ENTRIES];
    if (!request->kind->write_entry(request, entry))
        return false;
    entry->id = request->id;
    entry->input_buffer = request->input_place.buffer;
    entry->input_offset = request->input_place.offset;
    entry->output_buffer = request->output_place.buffer;
    entry->output_offset = request->output_place.offset;
    /* Each side stores and then loads, both sequentially consistent, so at least one sees the
     * other's store: either the daemon finds the entry before it sleeps, or this finds its flag. */
    atomic_store(&shared->submitted, ++ring->submitted);
    if (atomic_load(&shared->daemon_sleeps) && atomic_exchange(&shared->daemon_sleeps, 0))
        ring->owes_wake = true;
    ring->unanswered++;
    request->is_in_ring = true;
    return true;
}

int ring_reap(struct connection *connection, struct fault *fault)
{
    struct ring_end *ring = &connection->ring;
    if (!ring->is_open)
        return 0;
    const volatile uint64_t *ids = ring->shared->completions;
    /* The acquire pairs with the daemon's publishing, so the ids and the results are whole. A count
     * that is too high soon meets an id that is not in flight. */
    uint32_t end = atomic_load_explicit(&ring->shared->completed, memory_order_acquire);
    while (ring->completed != end) {
        uint64_t id = ids[ring->completed++ % RING_ENTRIES];
        struct request *request = request_find(connection->requests, id);
        if (!request || !request->is_in_ring)
            return fault_set(fault, FAULT_PROTOCOL,
                             "completion %" PRIu64 ": no such job is in the ring", id);
        progress_answered(request);
    }
    return 0;
}

bool ring_has_completions(const struct ring_end *ring)
{
    return ring->is_open && atomic_load(&ring->shared->completed) != ring->completed;
}

bool ring_take_socket_news(struct ring_end *ring)
{
    uint32_t seen = ring->socket_writes;
    ring->socket_writes = atomic_load(&ring->shared->socket_writes);
    return ring->socket_writes != seen;
}

/* The mirror of the end of ring_submit(). Only the daemon clears the flag, so a thread that stops
 * sleeping cannot take it from the descriptor or from another thread. */
bool ring_arm(struct ring_end *ring)
{
    if (ring->unanswered == 0)
        return true;
    if (!atomic_load(&ring->shared->client_sleeps))
        atomic_store(&ring->shared->client_sleeps, 1);
    return !ring_has_completions(ring);
}

struct ring_poll ring_begin_poll(struct ring_end *ring)
{
    ring->polled = ring->shared;
    return (struct ring_poll){ .shared = ring->shared,
                               .completed = ring->completed,
                               .socket_writes = ring->socket_writes };
}

bool ring_poll_has_news(const struct ring_poll *poll)
{
    const struct ring *shared = poll->shared;
    return atomic_load_explicit(&shared->completed, memory_order_relaxed) != poll->completed ||
           atomic_load_explicit(&shared->socket_writes, memory_order_relaxed) !=
               poll->socket_writes;
}

void ring_end_poll(struct ring_end *ring)
{
    if (ring->polled && ring->polled != ring->shared)
        munmap(ring->polled, sizeof *ring->polled);
    ring->polled = NULL;
}
