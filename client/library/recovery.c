#include "client/library/recovery.h"

#include <inttypes.h>

#include "client/library/client.h"
#include "client/library/clock.h"
#include "client/library/error.h"
#include "client/library/hello.h"
#include "client/library/loss.h"

#define DEFAULT_PATIENCE_MS 30000
/* Over a century, and far from overflowing a moment. */
#define ENDLESS_NS (UINT64_C(1) << 62)
#define FIRST_RETRY_NS CLOCK_MILLISECOND
#define LONGEST_RETRY_NS (100 * CLOCK_MILLISECOND)
/* What a daemon that is found at the last moment still gets, to answer the hello. */
#define LAST_ANSWER_NS CLOCK_SECOND

int recovery_init(struct recovery *recovery, int64_t reconnect_ms)
{
    if (reconnect_ms < FFTD_NO_RECONNECT)
        return fault_set(error_latest(), FAULT_INVALID,
                         "reconnect_ms: %" PRId64 " is not a time, FFTD_FOREVER or "
                         "FFTD_NO_RECONNECT",
                         reconnect_ms);
    uint64_t ms = reconnect_ms > 0 ? (uint64_t)reconnect_ms : DEFAULT_PATIENCE_MS;
    bool is_endless = reconnect_ms == FFTD_FOREVER || ms > ENDLESS_NS / CLOCK_MILLISECOND;
    *recovery =
        (struct recovery){ .reconnects = reconnect_ms != FFTD_NO_RECONNECT,
                           .patience_ns = is_endless ? ENDLESS_NS : ms * CLOCK_MILLISECOND };
    return 0;
}

static bool is_wanted(const fftd_client *client)
{
    return !client->recovery.has_connected || requests_are_queued(&client->requests);
}

static void close_for_good(fftd_client *client)
{
    client->connection.state = CONNECTION_CLOSED;
    loss_fail_all(client, &client->connection.cause);
}

void recovery_give_up(fftd_client *client)
{
    struct connection *connection = &client->connection;
    fault_set(&connection->cause, FAULT_UNREACHABLE,
              "no daemon answered at %s within %" PRIu64 " ms: %s", connection->address.path,
              client->recovery.patience_ns / CLOCK_MILLISECOND, connection->cause.message);
    client->recovery.give_up_at = 0;
    if (client->recovery.has_connected)
        loss_fail_all(client, &connection->cause);
    else
        close_for_good(client);
}

/* Only a try that began at the limit gives up, so that a caller who was away gets a fresh one. */
static void try_later(fftd_client *client)
{
    struct recovery *recovery = &client->recovery;
    if (recovery->is_last_try) {
        recovery_give_up(client);
        return;
    }
    recovery->retry_at = clock_least(clock_now() + recovery->retry_pause_ns, recovery->give_up_at);
    recovery->retry_pause_ns = clock_least(2 * recovery->retry_pause_ns, LONGEST_RETRY_NS);
}

static void try_now(fftd_client *client, uint64_t now)
{
    struct recovery *recovery = &client->recovery;
    recovery->is_last_try = now >= recovery->give_up_at;
    uint64_t answer_by = now + clock_least(recovery->patience_ns, LAST_ANSWER_NS);
    if (answer_by < recovery->give_up_at)
        answer_by = recovery->give_up_at;

    int code = connection_dial(&client->connection, answer_by);
    if (code && code != FAULT_BUSY && !recovery->has_connected)
        close_for_good(client);
    else if (code)
        try_later(client);
    else if (!hello_queue(client))
        connection_drain(&client->connection, error_latest());
}

static void seek(fftd_client *client)
{
    struct recovery *recovery = &client->recovery;
    if (!is_wanted(client)) {
        recovery->give_up_at = 0;
        return;
    }
    uint64_t now = clock_now();
    if (!recovery->give_up_at) {
        recovery->give_up_at = now + recovery->patience_ns;
        recovery->retry_at = now;
        recovery->retry_pause_ns = FIRST_RETRY_NS;
    }
    if (now >= recovery->retry_at)
        try_now(client, now);
}

void recovery_advance(fftd_client *client)
{
    struct connection *connection = &client->connection;
    if (connection->state == CONNECTION_ABSENT)
        seek(client);
    else if (connection->state == CONNECTION_RESTORING && handles_restore(client))
        connection->state = CONNECTION_READY;
}

uint64_t recovery_deadline(const fftd_client *client)
{
    return is_wanted(client) ? client->recovery.retry_at : CLOCK_NEVER;
}

void recovery_greeted(fftd_client *client)
{
    client->recovery.has_connected = true;
    client->recovery.give_up_at = 0;
    client->connection.state = CONNECTION_RESTORING;
    loss_stagger(client);
}

void recovery_ended(fftd_client *client)
{
    const struct recovery *recovery = &client->recovery;
    const struct fault *cause = &client->connection.cause;
    if (!recovery->reconnects || cause->code == FAULT_PROTOCOL ||
        (!recovery->has_connected && !loss_is_meant_by(cause->code))) {
        close_for_good(client);
        return;
    }
    loss_salvage(client, cause);
    if (recovery->give_up_at)
        try_later(client);
}
