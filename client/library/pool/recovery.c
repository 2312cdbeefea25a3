#include "client/library/pool/recovery.h"

#include <inttypes.h>

#include "client/library/calls/client.h"
#include "client/library/connection/hello.h"
#include "client/library/error.h"
#include "client/library/pool/loss.h"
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

static bool is_wanted(const struct connection *connection)
{
    return (!connection->client->has_connected && connection->index == 0) ||
           queues_are_queued(&connection->queues);
}

static void close_permanently(struct connection *connection)
{
    connection->state = CONNECTION_CLOSED;
    loss_fail_all(connection, &connection->cause);
}

static bool is_first_tcp(const fftd_client *client)
{
    return client->address.is_tcp && !client->has_connected;
}

static uint64_t timeout_of(const struct connection *connection)
{
    return smaller(connection->recovery.timeout_ns,
                   is_first_tcp(connection->client) ? FIRST_TCP_TIMEOUT_NS : ENDLESS_NS);
}

static void give_up(struct connection *connection)
{
    fault_set(&connection->cause, FAULT_UNREACHABLE,
              "no daemon answered at %s within %" PRIu64 " ms: %s",
              connection->client->address.text, timeout_of(connection) / NS_PER_MS,
              connection->cause.message);
    connection->recovery.give_up_at = 0;
    if (connection->client->has_connected)
        loss_fail_all(connection, &connection->cause);
    else
        close_permanently(connection);
}

/* Only a try that began at the limit gives up, so that a caller who was away gets a fresh one. */
static void try_later(struct connection *connection)
{
    struct recovery *recovery = &connection->recovery;
    if (recovery->is_last_try) {
        give_up(connection);
        return;
    }
    recovery->retry_at = smaller(clock_ns() + recovery->backoff_ns, recovery->give_up_at);
    recovery->backoff_ns = smaller(2 * recovery->backoff_ns, LONGEST_BACKOFF_NS);
}

/* A Unix socket has one daemon behind it, which gets all the time that is left. Over TCP another
 * try may reach another. */
static uint64_t answer_deadline(const struct connection *connection, uint64_t now)
{
    const struct recovery *recovery = &connection->recovery;
    if (connection->client->address.is_tcp)
        return now + smaller(recovery->timeout_ns, TCP_ANSWER_NS);
    return larger(now + smaller(recovery->timeout_ns, LAST_ANSWER_NS), recovery->give_up_at);
}

static void try_now(struct connection *connection, uint64_t now)
{
    struct recovery *recovery = &connection->recovery;
    const struct address *address = &connection->client->address;
    recovery->is_last_try =
        now >= recovery->give_up_at && connection->dials + 1 >= address->host_count;
    int code = connection_dial(connection, answer_deadline(connection, now));
    if (code && code != FAULT_BUSY && !address->is_tcp && !connection->client->has_connected)
        close_permanently(connection);
    else if (code)
        try_later(connection);
    else if (!hello_queue(connection))
        connection_drain(connection, error_latest());
}

static void seek(struct connection *connection)
{
    struct recovery *recovery = &connection->recovery;
    if (!is_wanted(connection)) {
        recovery->give_up_at = 0;
        return;
    }
    uint64_t now = clock_ns();
    if (!recovery->give_up_at) {
        recovery->give_up_at = now + timeout_of(connection);
        recovery->retry_at = now;
        recovery->backoff_ns = FIRST_BACKOFF_NS;
    }
    if (now >= recovery->retry_at)
        try_now(connection, now);
}

void recovery_advance(struct connection *connection)
{
    if (connection->state == CONNECTION_ABSENT)
        seek(connection);
    else if (connection->state == CONNECTION_RESTORING && handles_restore(connection))
        connection->state = CONNECTION_READY;
}

uint64_t recovery_deadline(const struct connection *connection)
{
    return is_wanted(connection) ? connection->recovery.retry_at : CLOCK_NEVER;
}

void recovery_greeted(struct connection *connection)
{
    connection->client->has_connected = true;
    connection->recovery.give_up_at = 0;
    connection->state = CONNECTION_RESTORING;
    loss_add_jitter(connection);
}

void recovery_ended(struct connection *connection)
{
    const struct recovery *recovery = &connection->recovery;
    const struct fault *cause = &connection->cause;
    if ((!recovery->reconnects && !is_first_tcp(connection->client)) ||
        cause->code == FAULT_PROTOCOL ||
        (!connection->client->has_connected && !error_means_daemon_lost(cause->code))) {
        close_permanently(connection);
        return;
    }
    loss_requeue(connection, cause);
    if (recovery->give_up_at)
        try_later(connection);
}

void recovery_unanswered(struct connection *connection)
{
    if (!connection->client->address.is_tcp) {
        give_up(connection);
        return;
    }
    /* Another of the host's addresses, or another daemon behind it, may answer. */
    connection->recovery.is_last_try |= clock_ns() >= connection->recovery.give_up_at &&
                                        connection->dials >= connection->client->address.host_count;
    loss_requeue(connection, &connection->cause);
    try_later(connection);
}
