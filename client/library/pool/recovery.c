#include "client/library/pool/recovery.h"

#include <inttypes.h>

#include "client/include/fftd.h"
#include "client/library/connection/hello.h"
#include "client/library/error.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/loss.h"
#include "client/library/pool/pool.h"
#include "client/library/pool/replication.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define DEFAULT_TIMEOUT_MS 30000
/* Over a century, and far from overflowing a moment. */
#define ENDLESS_NS (UINT64_C(1) << 62)
#define FIRST_BACKOFF_NS NS_PER_MS
#define LONGEST_BACKOFF_NS (100 * NS_PER_MS)
/* What a daemon that is found at the last moment still gets, to answer the hello. */
#define LAST_ANSWER_NS NS_PER_S
#define TCP_ANSWER_NS (10 * NS_PER_S)
/* A proxy may need a few tries to find a live daemon, but a wrong address should fail soon. */
#define FIRST_TCP_TIMEOUT_NS (NS_PER_S / 2)

int recovery_init(struct recovery *recovery, int64_t reconnect_ms)
{
    if (reconnect_ms < FFTD_NO_RECONNECT)
        return fault_set(error_latest(), FAULT_INVALID,
                         "reconnect_ms: %" PRId64 " is not a time, FFTD_FOREVER or "
                         "FFTD_NO_RECONNECT",
                         reconnect_ms);
    uint64_t ms = reconnect_ms > 0 ? (uint64_t)reconnect_ms : DEFAULT_TIMEOUT_MS;
    bool is_endless = reconnect_ms == FFTD_FOREVER || ms > ENDLESS_NS / NS_PER_MS;
    *recovery = (struct recovery){ .reconnects = reconnect_ms != FFTD_NO_RECONNECT,
                                   .timeout_ns = is_endless ? ENDLESS_NS : ms * NS_PER_MS };
    return 0;
}

static bool is_wanted(const struct member *member)
{
    return (!member->pool->has_connected && member->index == 0) ||
           queues_are_queued(&member->connection.queues);
}

static void close_permanently(struct member *member)
{
    member->connection.state = CONNECTION_CLOSED;
    loss_fail_all(member, &member->connection.cause);
}

static bool is_first_tcp(const struct pool *pool)
{
    return pool->address.is_tcp && !pool->has_connected;
}

static uint64_t timeout_of(const struct member *member)
{
    return smaller(member->recovery.timeout_ns,
                   is_first_tcp(member->pool) ? FIRST_TCP_TIMEOUT_NS : ENDLESS_NS);
}

static void give_up(struct member *member)
{
    fault_set(&member->connection.cause, FAULT_UNREACHABLE,
              "no daemon answered at %s within %" PRIu64 " ms: %s", member->pool->address.text,
              timeout_of(member) / NS_PER_MS, member->connection.cause.message);
    member->recovery.give_up_at = 0;
    if (member->pool->has_connected)
        loss_fail_all(member, &member->connection.cause);
    else
        close_permanently(member);
}

/* Only a try that began at the limit gives up, so that a caller who was away gets a fresh one. */
static void try_later(struct member *member)
{
    struct recovery *recovery = &member->recovery;
    if (recovery->is_last_try) {
        give_up(member);
        return;
    }
    recovery->retry_at = smaller(clock_ns() + recovery->backoff_ns, recovery->give_up_at);
    recovery->backoff_ns = smaller(2 * recovery->backoff_ns, LONGEST_BACKOFF_NS);
}

/* A Unix socket has one daemon behind it, which gets all the time that is left. Over TCP another
 * try may reach another. */
static uint64_t answer_deadline(const struct member *member, uint64_t now)
{
    const struct recovery *recovery = &member->recovery;
    if (member->pool->address.is_tcp)
        return now + smaller(recovery->timeout_ns, TCP_ANSWER_NS);
    return larger(now + smaller(recovery->timeout_ns, LAST_ANSWER_NS), recovery->give_up_at);
}

static void on_hello(struct request *hello)
{
    struct connection *connection = hello->connection;
    if (connection->state != CONNECTION_HANDSHAKE)
        return;
    if (hello_accept(hello)) {
        connection_drain(connection, &hello->fault);
        return;
    }
    struct member *member = member_of(connection);
    member->pool->has_connected = true;
    member->recovery.give_up_at = 0;
    connection->state = CONNECTION_RESTORING;
    ring_request(connection);
    loss_add_jitter(member);
}

static void queue_hello(struct member *member)
{
    const struct pool *pool = member->pool;
    const char *token = pool->address.is_tcp ? pool->token : NULL;
    struct request *hello = hello_create(&member->connection, pool->name, token);
    if (hello)
        dispatch_queue_setup(hello, on_hello);
    else
        connection_drain(&member->connection, error_latest());
}

static void try_now(struct member *member, uint64_t now)
{
    struct recovery *recovery = &member->recovery;
    struct address *address = &member->pool->address;
    recovery->is_last_try =
        now >= recovery->give_up_at && recovery->dials + 1 >= address->host_count;
    int code = connection_dial(&member->connection, address, recovery->dials++,
                               answer_deadline(member, now));
    if (code && code != FAULT_BUSY && !address->is_tcp && !member->pool->has_connected)
        close_permanently(member);
    else if (code)
        try_later(member);
    else
        queue_hello(member);
}

static void seek(struct member *member)
{
    struct recovery *recovery = &member->recovery;
    if (!is_wanted(member)) {
        recovery->give_up_at = 0;
        return;
    }
    uint64_t now = clock_ns();
    if (!recovery->give_up_at) {
        recovery->give_up_at = now + timeout_of(member);
        recovery->retry_at = now;
        recovery->backoff_ns = FIRST_BACKOFF_NS;
    }
    if (now >= recovery->retry_at)
        try_now(member, now);
}

void recovery_advance(struct member *member)
{
    struct connection *connection = &member->connection;
    if (connection->state == CONNECTION_READY && connection_is_between_steps(connection))
        connection->state = CONNECTION_RESTORING;
    if (connection->state == CONNECTION_ABSENT)
        seek(member);
    else if (connection->state == CONNECTION_RESTORING && replication_restore(member))
        connection->state = CONNECTION_READY;
}

struct interest recovery_interest(const struct member *member)
{
    struct interest interest = connection_interest(&member->connection);
    if (member->connection.state == CONNECTION_ABSENT && is_wanted(member))
        interest.deadline = member->recovery.retry_at;
    return interest;
}

void recovery_ended(struct member *member)
{
    const struct recovery *recovery = &member->recovery;
    const struct fault *cause = &member->connection.cause;
    if ((!recovery->reconnects && !is_first_tcp(member->pool)) || cause->code == FAULT_PROTOCOL ||
        (!member->pool->has_connected && !error_means_daemon_lost(cause->code))) {
        close_permanently(member);
        return;
    }
    loss_requeue(member, cause);
    if (recovery->give_up_at)
        try_later(member);
}

void recovery_timed_out(struct member *member)
{
    bool is_tcp = member->pool->address.is_tcp;
    fault_set(&member->connection.cause, FAULT_UNREACHABLE,
              is_tcp ? "the host is silent, or its daemon is not ready"
                     : "the socket is there, but the daemon behind it is not ready");
    if (!is_tcp) {
        give_up(member);
        return;
    }
    /* Another of the host's addresses, or another daemon behind it, may answer. */
    member->recovery.is_last_try |= clock_ns() >= member->recovery.give_up_at &&
                                    member->recovery.dials >= member->pool->address.host_count;
    loss_requeue(member, &member->connection.cause);
    try_later(member);
}
