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

static void set_state(struct connection *connection, enum ring_state state)
{
    struct ring_end *ring = &connection->ring;
    if (ring->state == RING_AWAKE)
        TAILQ_REMOVE(&connection->wire->awake_rings, connection, ring.link);
    if (state == RING_AWAKE)
        TAILQ_INSERT_TAIL(&connection->wire->awake_rings, connection, ring.link);
    ring->state = state;
}

static void awaken(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    ring->was_busy = true;
    if (ring->state == RING_AWAKE)
        return;
    atomic_store_explicit(&ring->shared->daemon_sleeps, 0, memory_order_relaxed);
    set_state(connection, RING_AWAKE);
}

static int map(struct connection *connection, int descriptor, struct fault *fault)
{
    uint64_t bytes, inode;
    if (peer_is_remote(&connection->session.peer))
        return fault_set(fault, FAULT_INVALID, "ring: memory cannot be shared over TCP");
    if (connection->ring.shared)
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
    connection->ring.shared = memory;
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
    if (connection->ring.shared)
        awaken(connection);
    else
        session_refuse(&connection->session, NULL, &no_ring);
}

void ring_close(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (!ring->shared)
        return;
    ring_note_socket_write(connection);
    set_state(connection, RING_ASLEEP);
    munmap(ring->shared, sizeof *ring->shared);
    ring->shared = NULL;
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
    if (request_serve(&request))
        task_received(request.receiver);
}

/* The acquire pairs with the client's publishing, so the entries and their samples are whole. */
static uint32_t count_waiting(const struct ring_end *ring)
{
    return atomic_load_explicit(&ring->shared->submitted, memory_order_acquire) - ring->taken;
}

static void serve(struct connection *connection, uint32_t waiting, uint64_t most)
{
    struct ring_end *ring = &connection->ring;
    const struct ring_entry *entries = ring->shared->entries;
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
            __builtin_prefetch(&entries[(ring->taken + fetched - i) % RING_ENTRIES]);
        serve_entry(&connection->session, &entries[ring->taken++ % RING_ENTRIES]);
    }
    credit_spend(&connection->session, count);
    ring->was_busy |= count > 0;
}

void ring_catch_up(struct connection *connection)
{
    if (connection->ring.shared)
        serve(connection, count_waiting(&connection->ring), RING_ENTRIES);
}

void ring_complete(struct session *session, uint64_t id)
{
    struct ring_end *ring = &connection_of(session)->ring;
    volatile uint64_t *completions = ring->shared->completions;
    completions[ring->completed++ % RING_ENTRIES] = id;
    session->service->tally.ring_jobs++;
}

/* Each side stores and then loads, both sequentially consistent, so at least one sees the other's
 * store: either the client finds the completions before it sleeps, or this finds its flag. */
static void publish(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    atomic_store(&ring->shared->completed, ring->published = ring->completed);
    if (!atomic_load(&ring->shared->client_sleeps) ||
        !atomic_exchange(&ring->shared->client_sleeps, 0))
        return;
    writer_begin_frame(&connection->outbox.frames, NULL);
    writer_bool(&connection->outbox.frames, "wake", true);
    reply_end(connection);
}

void ring_settle(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    bool has_news = ring->published != ring->completed;
    /* A client that hears of one job is likely to send the next, and is spared its `wake`. */
    if (((has_news && connection->wire->wakeup->is_polling) || ring->state == RING_PAUSED) &&
        connection_takes_input(connection))
        awaken(connection);
    if (has_news)
        publish(connection);
}

void ring_note_socket_write(struct connection *connection)
{
    struct ring_end *ring = &connection->ring;
    if (ring->shared)
        atomic_store(&ring->shared->socket_writes, ++ring->socket_writes);
}

/* The mirror of publish(). False if an entry came before the client could see the flag. */
static bool try_to_sleep(struct ring_end *ring)
{
    atomic_store(&ring->shared->daemon_sleeps, 1);
    if (atomic_load(&ring->shared->submitted) == ring->taken)
        return true;
    atomic_store_explicit(&ring->shared->daemon_sleeps, 0, memory_order_relaxed);
    return false;
}

/* Returns the ring's next state. */
static enum ring_state sweep(struct connection *connection, uint64_t now, uint64_t poll_ns)
{
    struct ring_end *ring = &connection->ring;
    for (;;) {
        if (!connection_takes_input(connection))
            return RING_PAUSED;
        uint32_t waiting = count_waiting(ring);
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
