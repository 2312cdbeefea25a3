#include "client/library/pool/loss.h"

#include <sys/random.h>

#include "client/library/calls/client.h"
#include "protocol/common/clock.h"

/* Doubles with each further loss. */
#define FIRST_JITTER_NS (250 * NS_PER_MS)

/* Whether the daemon refused it for good while it was being sent. */
static bool is_refused(const struct request *request)
{
    int code = request->fault.code;
    return request->answered && code != FAULT_BUSY && !error_means_daemon_lost(code);
}

static void set_cause(struct request *request, const struct fault *cause)
{
    if (!request->answered || request->fault.code == FAULT_BUSY)
        request->fault = *cause;
}

static bool may_have_lost_input(const struct request *request)
{
    if (!request->is_in_place)
        return false;
    return request->held[HELD_OUTPUT] ? request->state == REQUEST_SENT
                                      : request->output_received > 0;
}

/* If it must not be sent again, its fault says why. */
static bool can_resend(struct request *request)
{
    struct fault *fault = &request->fault;
    /* What nobody waits for concerns only the old connection. */
    if (request->owner == OWNER_NOBODY || is_refused(request))
        return false;
    if (request->cancelled)
        fault_set(fault, FAULT_CANCELLED, "cancelled, and then the daemon was lost");
    else if (request->kind->is_sent_once)
        fault_set(fault, fault->code, "the piece was lost with the daemon: %s", fault->message);
    else if (may_have_lost_input(request))
        fault_set(fault, fault->code, "the job ran in place, so its input may be gone: %s",
                  fault->message);
    else if (request->losses >= LOSSES_TO_FAIL)
        fault_set(fault, fault->code,
                  "the daemon was lost %d times during this request, which may be the cause: %s",
                  LOSSES_TO_FAIL, fault->message);
    else
        return true;
    return false;
}

static void requeue_or_finish(struct connection *connection, struct request *request,
                              const struct fault *cause)
{
    set_cause(request, cause);
    if (request->state != REQUEST_UNSENT && ++request->losses == LOSSES_TO_SUSPECT)
        connection->queues.suspects++;
    if (can_resend(request))
        request_queue_again(connection->client, request);
    else
        request_finish(connection->client, request);
}

/* The handles go first, so that no request that finishes asks the lost daemon to free one. */
static void forget_daemon(struct connection *connection)
{
    handles_forget(connection);
    pacer_forget(&connection->pacer);
}

static void take_all(struct request_list *from, struct request_list *to)
{
    while (!TAILQ_EMPTY(from))
        request_move(TAILQ_FIRST(from), to);
}

void loss_requeue(struct connection *connection, const struct fault *cause)
{
    forget_daemon(connection);
    /* A request that is between two pieces of its input stands in one of these lanes. */
    struct request_list affected = TAILQ_HEAD_INITIALIZER(affected);
    take_all(&connection->queues.in_flight, &affected);
    take_all(&connection->queues.long_polls, &affected);
    take_all(&connection->queues.lanes[LANE_SETUP], &affected);
    take_all(&connection->queues.lanes[LANE_UNPACED], &affected);
    while (!TAILQ_EMPTY(&affected))
        requeue_or_finish(connection, TAILQ_FIRST(&affected), cause);
}

static void fail_list(struct connection *connection, struct request_list *list,
                      const struct fault *cause)
{
    for (struct request *request; (request = TAILQ_FIRST(list));) {
        set_cause(request, cause);
        request_finish(connection->client, request);
    }
}

void loss_fail_all(struct connection *connection, const struct fault *cause)
{
    forget_daemon(connection);
    fail_list(connection, &connection->queues.in_flight, cause);
    fail_list(connection, &connection->queues.long_polls, cause);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        fail_list(connection, &connection->queues.lanes[lane], cause);
}

static unsigned most_losses(const struct connection *connection)
{
    unsigned most = 0;
    const struct request *request;
    TAILQ_FOREACH (request, &connection->queues.lanes[LANE_SUSPECTS], link)
        if (request->losses > most)
            most = request->losses;
    struct handle *handle;
    TAILQ_FOREACH (handle, &connection->client->handles, link) {
        const struct handle_copy *copy = handle_copy_at(handle, connection);
        if (copy->state == HANDLE_MISSING && copy->losses > most)
            most = copy->losses;
    }
    return most;
}

void loss_add_jitter(struct connection *connection)
{
    unsigned losses = most_losses(connection);
    if (losses < LOSSES_TO_SUSPECT)
        return;
    uint64_t now = clock_ns(), draw;
    if (getrandom(&draw, sizeof draw, GRND_NONBLOCK) != sizeof draw)
        draw = now * now;
    pacer_pause_until(&connection->pacer,
                      now + draw % (FIRST_JITTER_NS << (losses - LOSSES_TO_SUSPECT)));
}
