#include "client/library/request.h"

#include <stdlib.h>

#include "client/library/client.h"
#include "client/library/error.h"

static void move_to(struct request *request, struct request_list *list)
{
    if (request->list)
        TAILQ_REMOVE(request->list, request, link);
    request->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, request, link);
}

static uint64_t inline_bytes(const struct request *request)
{
    return request->input_bytes + request->output_bytes;
}

void requests_init(struct requests *requests)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&requests->lanes[lane]);
    TAILQ_INIT(&requests->in_flight);
    TAILQ_INIT(&requests->finished);
}

void requests_release(struct requests *requests)
{
    for (uint64_t *id; (id = id_table_any(&requests->by_id));) {
        id_table_remove(&requests->by_id, id);
        free(CONTAINER_OF(id, struct request, id));
    }
}

struct request *request_create(fftd_client *client, const struct request_kind *kind)
{
    struct request *request = calloc(1, kind->size);
    if (request) {
        request->id = ++client->last_number;
        request->kind = kind;
        if (id_table_add(&client->requests.by_id, &request->id))
            return request;
    }
    free(request);
    fault_no_memory(error_latest());
    return NULL;
}

static void release_held(fftd_client *client, struct request *request)
{
    for (int role = 0; role < HELD_COUNT; role++) {
        if (request->held[role])
            handle_release(client, request->held[role]);
        request->held[role] = NULL;
    }
}

void request_destroy(fftd_client *client, struct request *request)
{
    release_held(client, request);
    move_to(request, NULL);
    id_table_remove(&client->requests.by_id, &request->id);
    free(request);
}

struct request *request_find(const fftd_client *client, uint64_t id)
{
    uint64_t *entry = id_table_find(&client->requests.by_id, id);
    return entry ? CONTAINER_OF(entry, struct request, id) : NULL;
}

void request_hold(struct request *request, enum request_hold role, struct handle *handle)
{
    handle->references++;
    request->held[role] = handle;
}

void request_set_owner(fftd_client *client, struct request *request, enum request_owner owner)
{
    request->owner = owner;
    if (request->state != REQUEST_FINISHED)
        return;
    if (owner == OWNER_NOBODY)
        request_destroy(client, request);
    else
        move_to(request, owner == OWNER_ANY_WAIT ? &client->requests.finished : NULL);
}

void request_finish(fftd_client *client, struct request *request)
{
    request->state = REQUEST_FINISHED;
    release_held(client, request);
    request_set_owner(client, request, request->owner);
}

void request_queue(fftd_client *client, struct request *request)
{
    if (connection_check(&client->connection, &request->fault))
        request_finish(client, request);
    else
        move_to(request, &client->requests.lanes[request->kind->is_job ? LANE_JOBS : LANE_PROMPT]);
}

struct request *request_next(const fftd_client *client)
{
    const struct request_list *lanes = client->requests.lanes;
    struct request *next = TAILQ_FIRST(&lanes[LANE_PROMPT]);
    if (next || client->pacer.resume_at)
        return next;
    next = TAILQ_FIRST(&lanes[TAILQ_EMPTY(&lanes[LANE_RETRIED]) ? LANE_JOBS : LANE_RETRIED]);
    if (next && next->kind->is_job && !pacer_has_room(&client->pacer, inline_bytes(next)))
        return NULL;
    return next;
}

void request_frame_begun(fftd_client *client, struct request *request)
{
    if (request->state == REQUEST_UNSENT && request->kind->is_job)
        pacer_job_began(&client->pacer, inline_bytes(request));
    request->state = REQUEST_SENDING;
    move_to(request, &client->requests.in_flight);
}

static void rewind_request(struct request *request)
{
    request->state = REQUEST_UNSENT;
    request->input_sent = request->output_received = 0;
    request->reply_begun = request->answered = false;
    request->fault.code = 0;
}

/* Both sides have sent their last frame, so the id and the caller's memory are free again. */
static void settle(fftd_client *client, struct request *request)
{
    bool busy = request->fault.code == FAULT_BUSY;
    if (request->kind->is_job)
        pacer_job_ended(&client->pacer, inline_bytes(request), !busy);
    if (busy && !request->cancelled) {
        rewind_request(request);
        move_to(request, &client->requests.lanes[LANE_RETRIED]);
        pacer_pause(&client->pacer);
        return;
    }
    if (busy)
        fault_set(&request->fault, FAULT_CANCELLED, "cancelled while the daemon had no room");
    request_finish(client, request);
}

void request_frame_sent(fftd_client *client, struct request *request, bool was_last)
{
    if (!was_last) {
        move_to(request, &client->requests.lanes[LANE_PROMPT]);
        return;
    }
    request->state = REQUEST_SENT;
    if (request->answered)
        settle(client, request);
}

void request_answered(fftd_client *client, struct request *request)
{
    request->answered = true;
    if (request->state == REQUEST_SENT)
        settle(client, request);
}

bool requests_write_shared_memory(const struct requests *requests)
{
    const struct request *request;
    TAILQ_FOREACH (request, &requests->in_flight, link)
        if (request->held[HELD_OUTPUT])
            return true;
    /* A job stands here between two pieces of its input. */
    TAILQ_FOREACH (request, &requests->lanes[LANE_PROMPT], link)
        if (request->held[HELD_OUTPUT])
            return true;
    return false;
}

static void fail_list(fftd_client *client, struct request_list *list, const struct fault *cause)
{
    for (struct request *request; (request = TAILQ_FIRST(list));) {
        if (!request->answered || request->fault.code == FAULT_BUSY)
            request->fault = *cause;
        request_finish(client, request);
    }
}

void requests_fail(fftd_client *client, const struct fault *cause)
{
    fail_list(client, &client->requests.in_flight, cause);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        fail_list(client, &client->requests.lanes[lane], cause);
}
