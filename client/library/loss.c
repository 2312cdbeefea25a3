#include "client/library/loss.h"

#include <sys/random.h>

#include "client/library/client.h"
#include "client/library/clock.h"

/* Doubles with each further loss. */
#define FIRST_STAGGER_NS (250 * CLOCK_MILLISECOND)

/* Whether the daemon refused it for good while it was being sent. */
static bool is_refused(const struct request *request)
{
    int code = request->fault.code;
    return request->answered && code != FAULT_BUSY && !loss_is_meant_by(code);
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
static bool can_go_again(struct request *request)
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

static void salvage(fftd_client *client, struct request *request, const struct fault *cause)
{
    set_cause(request, cause);
    if (request->state != REQUEST_UNSENT && ++request->losses == LOSSES_TO_SUSPECT)
        client->requests.suspects++;
    if (can_go_again(request))
        request_queue_again(client, request);
    else
        request_finish(client, request);
}

/* The handles go first, so that no request that finishes asks the lost daemon to free one. */
static void forget_daemon(fftd_client *client)
{
    handles_forget(client);
    pacer_forget(&client->pacer);
}

static void take_all(struct request_list *from, struct request_list *to)
{
    while (!TAILQ_EMPTY(from))
        request_move(TAILQ_FIRST(from), to);
}

void loss_salvage(fftd_client *client, const struct fault *cause)
{
    forget_daemon(client);
    /* A request that is between two pieces of its input stands in one of these lanes. */
    struct request_list affected = TAILQ_HEAD_INITIALIZER(affected);
    take_all(&client->requests.in_flight, &affected);
    take_all(&client->requests.standing, &affected);
    take_all(&client->requests.lanes[LANE_SETUP], &affected);
    take_all(&client->requests.lanes[LANE_PROMPT], &affected);
    while (!TAILQ_EMPTY(&affected))
        salvage(client, TAILQ_FIRST(&affected), cause);
}

static void fail_list(fftd_client *client, struct request_list *list, const struct fault *cause)
{
    for (struct request *request; (request = TAILQ_FIRST(list));) {
        set_cause(request, cause);
        request_finish(client, request);
    }
}

void loss_fail_all(fftd_client *client, const struct fault *cause)
{
    forget_daemon(client);
    fail_list(client, &client->requests.in_flight, cause);
    fail_list(client, &client->requests.standing, cause);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        fail_list(client, &client->requests.lanes[lane], cause);
}

static unsigned most_losses(const fftd_client *client)
{
    unsigned most = 0;
    const struct request *request;
    TAILQ_FOREACH (request, &client->requests.lanes[LANE_SUSPECTS], link)
        if (request->losses > most)
            most = request->losses;
    const struct handle *handle;
    TAILQ_FOREACH (handle, &client->handles, link)
        if (handle->state == HANDLE_MISSING && handle->losses > most)
            most = handle->losses;
    return most;
}

void loss_stagger(fftd_client *client)
{
    unsigned losses = most_losses(client);
    if (losses < LOSSES_TO_SUSPECT)
        return;
    uint64_t now = clock_now(), draw;
    if (getrandom(&draw, sizeof draw, GRND_NONBLOCK) != sizeof draw)
        draw = now * now;
    pacer_pause_until(&client->pacer,
                      now + draw % (FIRST_STAGGER_NS << (losses - LOSSES_TO_SUSPECT)));
}
