#include "client/library/request.h"

#include <stdlib.h>

#include "client/library/client.h"
#include "client/library/error.h"
#include "client/library/loss.h"

void request_move(struct request *request, struct request_list *list)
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
    TAILQ_INIT(&requests->standing);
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

struct request *request_create_with_output(fftd_client *client, const struct request_kind *kind,
                                           uint64_t bytes)
{
    struct request_kind with_room = *kind;
    with_room.size += bytes;
    struct request *request = request_create(client, &with_room);
    if (request) {
        request->kind = kind;
        request->output = (char *)request + kind->size;
        request->output_bytes = bytes;
    }
    return request;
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
    request_move(request, NULL);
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
        request_move(request, owner == OWNER_ANY_WAIT ? &client->requests.finished : NULL);
}

void request_finish(fftd_client *client, struct request *request)
{
    (request->kind->end ? request->kind->end : request_conclude)(client, request);
}

void request_conclude(fftd_client *client, struct request *request)
{
    request->state = REQUEST_FINISHED;
    request_move(request, NULL);
    if (request->losses >= LOSSES_TO_SUSPECT)
        client->requests.suspects--;
    if (request->on_finish)
        request->on_finish(client, request);
    release_held(client, request);
    request_set_owner(client, request, request->owner);
}

static enum lane lane_of(const struct request *request)
{
    if (request->is_setup)
        return LANE_SETUP;
    if (request->losses >= LOSSES_TO_SUSPECT)
        return LANE_SUSPECTS;
    if (request->losses > 0 || request->was_busy)
        return LANE_RETRIED;
    return request->kind->is_job ? LANE_JOBS : LANE_PROMPT;
}

static int check_held(struct request *request)
{
    for (int role = 0; role < HELD_COUNT; role++)
        if (request->held[role] && request->held[role]->fault.code) {
            request->fault = request->held[role]->fault;
            return request->fault.code;
        }
    return 0;
}

static void insert_by_id(struct request *request, struct request_list *list)
{
    request_move(request, NULL);
    struct request *before = TAILQ_LAST(list, request_list);
    while (before && before->id > request->id)
        before = TAILQ_PREV(before, request_list, link);
    request->list = list;
    if (before)
        TAILQ_INSERT_AFTER(list, before, request, link);
    else
        TAILQ_INSERT_HEAD(list, request, link);
}

void request_queue(fftd_client *client, struct request *request)
{
    if (connection_check(&client->connection, &request->fault) || check_held(request))
        request_finish(client, request);
    else if (lane_of(request) == LANE_RETRIED)
        insert_by_id(request, &client->requests.lanes[LANE_RETRIED]);
    else
        request_move(request, &client->requests.lanes[lane_of(request)]);
}

void request_queue_again(fftd_client *client, struct request *request)
{
    request->state = REQUEST_UNSENT;
    request->input_sent = request->output_received = 0;
    request->reply_begun = request->answered = false;
    request->fault.code = 0;
    request_queue(client, request);
}

void request_queue_setup(fftd_client *client, struct request *request, request_hook *on_finish)
{
    request->is_setup = true;
    request->owner = OWNER_NOBODY;
    request->on_finish = on_finish;
    request_queue(client, request);
}

static struct request *next_paced(const struct requests *requests)
{
    const struct request_list *lanes = requests->lanes;
    if (requests->suspects > 0)
        return TAILQ_EMPTY(&requests->in_flight) ? TAILQ_FIRST(&lanes[LANE_SUSPECTS]) : NULL;
    return TAILQ_FIRST(&lanes[TAILQ_EMPTY(&lanes[LANE_RETRIED]) ? LANE_JOBS : LANE_RETRIED]);
}

struct request *request_next(const fftd_client *client)
{
    const struct request_list *lanes = client->requests.lanes;
    enum connection_state state = client->connection.state;
    if (state < CONNECTION_READY)
        return client->pacer.resume_at ? NULL : TAILQ_FIRST(&lanes[LANE_SETUP]);
    struct request *next = TAILQ_FIRST(&lanes[LANE_PROMPT]);
    if (next || client->pacer.resume_at || state != CONNECTION_READY)
        return next;
    next = next_paced(&client->requests);
    if (next && next->kind->is_job && !pacer_has_room(&client->pacer, inline_bytes(next)))
        return NULL;
    return next;
}

void request_frame_begun(fftd_client *client, struct request *request)
{
    if (request->state == REQUEST_UNSENT && request->kind->is_job)
        pacer_job_began(&client->pacer, inline_bytes(request));
    request->state = REQUEST_SENDING;
    request_move(request, request->kind->is_standing ? &client->requests.standing
                                                     : &client->requests.in_flight);
}

/* Both sides have sent their last frame, so the id and the caller's memory are free again. */
static void settle(fftd_client *client, struct request *request)
{
    /* The daemon may still write to its output, so it stays in flight until the connection ends. */
    if (loss_is_meant_by(request->fault.code)) {
        connection_drain(&client->connection, &request->fault);
        return;
    }
    bool busy = request->fault.code == FAULT_BUSY;
    if (request->kind->is_job)
        pacer_job_ended(&client->pacer, inline_bytes(request), !busy);
    if (busy && !request->cancelled) {
        request->was_busy = true;
        request_queue_again(client, request);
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
        request_move(request,
                     &client->requests.lanes[request->is_setup ? LANE_SETUP : LANE_PROMPT]);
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

bool requests_are_queued(const struct requests *requests)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (!TAILQ_EMPTY(&requests->lanes[lane]))
            return true;
    return false;
}

static bool has_unanswered(const struct request_list *list)
{
    const struct request *request;
    TAILQ_FOREACH (request, list, link)
        if (!request->answered)
            return true;
    return false;
}

bool requests_await_standing(const struct requests *requests)
{
    return has_unanswered(&requests->standing);
}

bool requests_await_answer(const struct requests *requests)
{
    if (has_unanswered(&requests->in_flight))
        return true;
    const struct request *request;
    TAILQ_FOREACH (request, &requests->lanes[LANE_PROMPT], link)
        if (request->state == REQUEST_SENDING && !request->answered)
            return true;
    request = TAILQ_FIRST(&requests->lanes[LANE_SETUP]);
    return request && !request->answered;
}

static struct request *first_doomed(const struct requests *requests)
{
    struct request *request;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_FOREACH (request, &requests->lanes[lane], link)
            if (check_held(request))
                return request;
    return NULL;
}

/* Finishing one may finish others, so each search starts anew. */
void requests_fail_holders(fftd_client *client)
{
    for (struct request *request; (request = first_doomed(&client->requests));)
        request_finish(client, request);
}
