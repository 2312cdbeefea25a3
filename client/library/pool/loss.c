#include "client/library/pool/loss.h"

#include <sys/random.h>

#include "client/library/error.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/pool.h"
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

static void requeue_or_end(struct request *request, const struct fault *cause)
{
    set_cause(request, cause);
    if (request->state != REQUEST_QUEUED && ++request->losses == LOSSES_TO_SUSPECT)
        request->connection->queues.suspects++;
    if (can_resend(request))
        dispatch_queue(request);
    else
        dispatch_end(request);
}

static void take_sequenced(struct request_list *from, struct request_list *to)
{
    for (struct request *request = TAILQ_FIRST(from), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->is_sequenced)
            queues_move(request, to);
    }
}

static void end_sequenced(struct queues *queues, const struct fault *cause)
{
    struct request_list lost = TAILQ_HEAD_INITIALIZER(lost);
    take_sequenced(&queues->in_flight, &lost);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        take_sequenced(&queues->lanes[lane], &lost);
    for (struct request *request; (request = TAILQ_FIRST(&lost));) {
        handle_describe_loss(&request->fault, cause);
        dispatch_end(request);
    }
}

/* The handles go first, so that no request that finishes asks the lost daemon to free one. */
static void forget_daemon(struct member *member, const struct fault *cause)
{
    handles_forget(member, cause);
    pacer_forget(&member->connection.pacer);
    end_sequenced(&member->connection.queues, cause);
}

void loss_requeue(struct member *member, const struct fault *cause)
{
    struct queues *queues = &member->connection.queues;
    forget_daemon(member, cause);
    /* A request that is between two frames of its input stands in one of these lanes. */
    struct request_list affected = TAILQ_HEAD_INITIALIZER(affected);
    queues_move_all(&queues->in_flight, &affected);
    queues_move_all(&queues->long_polls, &affected);
    queues_move_all(&queues->lanes[LANE_SETUP], &affected);
    queues_move_all(&queues->lanes[LANE_UNPACED], &affected);
    while (!TAILQ_EMPTY(&affected))
        requeue_or_end(TAILQ_FIRST(&affected), cause);
}

static void fail_list(struct request_list *list, const struct fault *cause)
{
    for (struct request *request; (request = TAILQ_FIRST(list));) {
        set_cause(request, cause);
        dispatch_end(request);
    }
}

void loss_fail_all(struct member *member, const struct fault *cause)
{
    struct queues *queues = &member->connection.queues;
    forget_daemon(member, cause);
    fail_list(&queues->in_flight, cause);
    fail_list(&queues->long_polls, cause);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        fail_list(&queues->lanes[lane], cause);
}

static unsigned most_losses(const struct member *member)
{
    unsigned most = 0;
    const struct request *request;
    TAILQ_FOREACH (request, &member->connection.queues.lanes[LANE_SUSPECTS], link)
        if (request->losses > most)
            most = request->losses;
    struct handle *handle;
    TAILQ_FOREACH (handle, &member->pool->handles, link) {
        const struct handle_copy *copy = handle_copy_at(handle, member);
        if (copy->state == HANDLE_MISSING && copy->losses > most)
            most = copy->losses;
    }
    return most;
}

void loss_add_jitter(struct member *member)
{
    unsigned losses = most_losses(member);
    if (losses < LOSSES_TO_SUSPECT)
        return;
    uint64_t now = clock_ns(), draw;
    if (getrandom(&draw, sizeof draw, GRND_NONBLOCK) != sizeof draw)
        draw = now * now;
    pacer_pause_until(&member->connection.pacer,
                      now + draw % (FIRST_JITTER_NS << (losses - LOSSES_TO_SUSPECT)));
}
