#include "daemon/wire/rings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/memory/memfd.h"
#include "daemon/session/push.h"
#include "daemon/session/request.h"
#include "daemon/wire/decode.h"
#include "daemon/wire/reply.h"
#include "protocol/common/sizes.h"

/* Entries come from another core's cache, so several are fetched at once. */
#define PREFETCH_AHEAD 4

/* NULL for a state that has none. */
static struct connection_list *list_of(struct wire *wire, enum ring_state state)
{
    return state == RING_AWAKE    ? &wire->awake_rings
           : state == RING_LEASED ? &wire->leased_rings
                                  : NULL;
}

static void set_state(struct connection *connection, enum ring_state state)
{
    struct connection_list *from = list_of(connection->wire, connection->ring.state);
    struct connection_list *to = list_of(connection->wire, state);
    if (from)
        TAILQ_REMOVE(from, connection, ring.link);
    if (to)
        TAILQ_INSERT_TAIL(to, connection, ring.link);
    connection->ring.state = state;
}

static void awaken(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    ring->was_busy = true;
    if (ring->state == RING_AWAKE)
        return;
    atomic_store_explicit(&ring->cursor.shared->daemon_sleeps, 0, memory_order_relaxed);
    set_state(connection, RING_AWAKE);
}

static int map(struct connection *connection, int descriptor, struct fault *fault)
{
    uint64_t bytes, inode;
    if (peer_is_remote(&connection->session.peer))
        return fault_set(fault, FAULT_INVALID, "ring: memory cannot be shared over TCP");
    if (connection->ring.cursor.shared)
        return fault_set(fault, FAULT_INVALID, "ring: this connection has one already");
    if (memfd_check(descriptor, &bytes, &inode, fault))
        return fault->code;
    if (bytes < sizeof(struct ring))
        return fault_set(fault, FAULT_INVALID,
                         "descriptor: the memfd has %" PRIu64 " bytes, and a ring takes %zu", bytes,
                         sizeof(struct ring));
    void *memory =
        mmap(NULL, sizeof(struct ring), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return fault_set(fault, errno == ENOMEM ? FAULT_NO_MEMORY : FAULT_INVALID,
                         "descriptor: cannot map the ring: %s", strerror(errno));
    connection->ring.cursor.shared = memory;
    return 0;
}

void ring_open(struct connection *connection, struct request *request)
{
    struct fault fault;
    if (map(connection, request->descriptor, &fault)) {
        session_refuse(request->session, &request->id, &fault);
        return;
    }
    close(request->descriptor);
    request->descriptor = -1;
    session_reply(request->session, &(struct reply){ .id = request->id });
    awaken(connection);
}

void ring_serve_wake(struct connection *connection)
{
    static const struct fault no_ring = { FAULT_INVALID, "wake: this connection has no ring" };
    if (connection->ring.cursor.shared)
        awaken(connection);
    else
        session_refuse(&connection->session, NULL, &no_ring);
}

void ring_close(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (!ring->cursor.shared)
        return;
    ring_note_socket_write(connection);
    set_state(connection, RING_ASLEEP);
    munmap(ring->cursor.shared, sizeof *ring->cursor.shared);
    ring->cursor.shared = NULL;
}

static void serve_entry(struct session *session, const struct ring_entry *entry)
{
    struct request request;
    struct fault fault;
    if (decode_entry(entry, &request, &fault) ||
        tasks_check_id(&session->tasks, request.id, &fault)) {
        session_refuse(session, &request.id, &fault);
        if (request.op == OP_PUSH)
            push_refused(session, request.stream, request.sequence, &fault);
        return;
    }
    request.session = session;
    if (!request_serve(&request, &fault))
        task_received(request.receiver);
}

static void serve(struct connection *connection, uint32_t waiting, uint64_t most)
{
    struct ring_end *ring = &connection->ring;
    if (waiting > RING_ENTRIES) {
        struct fault fault;
        fault_set(&fault, FAULT_PROTOCOL,
                  "ring: `submitted` is %" PRIu32 " ahead, and there are %d entries", waiting,
                  RING_ENTRIES);
        connection_refuse(connection, &fault);
        return;
    }
    uint32_t count = (uint32_t)smaller(waiting, most);
    for (uint32_t i = 0, fetched = 0; i < count && !connection->session.is_ending; i++) {
        for (; fetched < smaller(i + PREFETCH_AHEAD, count); fetched++)
            __builtin_prefetch(ring_waiting_entry(&ring->cursor, fetched - i));
        const struct ring_entry *entry = ring_waiting_entry(&ring->cursor, 0);
        ring->cursor.taken++;
        ring_streak_add(&ring->streak, entry);
        serve_entry(&connection->session, entry);
    }
    credit_spend(&connection->session, count);
    ring->was_busy |= count > 0;
}

bool ring_allows_input(struct connection *connection)
{
    connection->ring.defers_input = connection->ring.lease != NULL;
    return !connection->ring.defers_input;
}

void ring_catch_up(struct connection *connection)
{
    if (connection->ring.cursor.shared)
        serve(connection, ring_count_waiting(&connection->ring.cursor), RING_ENTRIES);
}

void ring_complete(struct session *session, uint64_t id)
{
    ring_add_completion(&connection_of(session)->ring.cursor, id);
    session->service->tally.ring_jobs++;
}

static void wake_client(struct connection *connection)
{
    writer_begin_frame(&connection->outbox.frames, NULL);
    writer_bool(&connection->outbox.frames, "wake", true);
    reply_end(connection);
}

static void settle_lease(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (!connection_takes_input(connection) || connection->wire->service->phase != PHASE_SERVING)
        ring_lease_recall(ring->lease);
    if (atomic_exchange(&ring->lease->owes_wake, false))
        wake_client(connection);
    if (!ring->lease->lease.has_ended)
        return;
    if (!ring_lease_close(ring->lease, &ring->cursor))
        ring->streak.length = 0;
    ring->lease = NULL;
    ring->defers_input = false;
    awaken(connection);
}

void ring_settle(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (ring->lease)
        settle_lease(connection);
    bool has_news = ring->cursor.published != ring->cursor.completed;
    /* A client that hears of one job is likely to send the next, and is spared its `wake`. */
    if (((has_news && connection->wire->wakeup->is_polling) || ring->state == RING_PAUSED) &&
        connection_takes_input(connection))
        awaken(connection);
    if (has_news && ring_publish(&ring->cursor))
        wake_client(connection);
}

void rings_collect(struct wire *wire)
{
    struct connection *connection;
    TAILQ_FOREACH (connection, &wire->leased_rings, ring.link)
        if (connection->ring.lease->owes_wake)
            connection_touch(connection);
}

void ring_note_socket_write(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (ring->cursor.shared)
        atomic_store(&ring->cursor.shared->socket_writes, ++ring->socket_writes);
}

/* The mirror of ring_publish(). False if an entry came before the client could see the flag. */
static bool try_to_sleep(struct ring_end *ring)
{
    atomic_store(&ring->cursor.shared->daemon_sleeps, 1);
    if (atomic_load(&ring->cursor.shared->submitted) == ring->cursor.taken)
        return true;
    atomic_store_explicit(&ring->cursor.shared->daemon_sleeps, 0, memory_order_relaxed);
    return false;
}

static bool is_due_lease(const struct connection *connection, uint32_t waiting)
{
    const struct ring_end *ring = &connection->ring;
    return ring_streak_is_warm(&ring->streak, &ring->cursor, waiting) &&
           inbox_is_empty(&connection->inbox) && lease_is_possible(&connection->session);
}

/* The entries wait until the loop has answered the jobs that it took. Returns the next state. */
static enum ring_state lend(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (!TAILQ_EMPTY(&connection->session.tasks.open) || connection->is_unsettled)
        return RING_AWAKE;
    ring->lease = ring_lease_open(&connection->session, connection->wire->wakeup,
                                  &ring->streak.pattern, &ring->cursor);
    if (!ring->lease)
        ring->streak.length = 0;
    return ring->lease ? RING_LEASED : RING_AWAKE;
}

/* Returns the ring's next state. */
static enum ring_state sweep(struct connection *connection, uint64_t now, uint64_t poll_ns)
{
    struct ring_end *ring = &connection->ring;
    for (;;) {
        if (!connection_takes_input(connection))
            return RING_PAUSED;
        uint32_t waiting = ring_count_waiting(&ring->cursor);
        if (waiting && poll_ns && is_due_lease(connection, waiting))
            return lend(connection);
        uint64_t credit = waiting ? credit_left(&connection->session) : 0;
        if (waiting && !credit)
            return RING_AWAKE;
        if (waiting) {
            serve(connection, waiting, credit);
            wakeup_stay_awake(connection->wire->wakeup);
        }
        if (ring->was_busy)
            ring->busy_at = now;
        ring->was_busy = false;
        if (now - ring->busy_at < poll_ns)
            return RING_AWAKE;
        if (try_to_sleep(ring))
            return RING_ASLEEP;
        /* Bounds the rounds with a client that moves its count back and forth. */
        if (!credit_take(&connection->session))
            return RING_AWAKE;
    }
}

void rings_sweep(struct wire *wire, uint64_t now, uint64_t poll_ns)
{
    for (struct connection *connection = TAILQ_FIRST(&wire->awake_rings), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, ring.link);
        enum ring_state state = sweep(connection, now, poll_ns);
        if (state != RING_AWAKE)
            set_state(connection, state);
    }
}
