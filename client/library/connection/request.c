#include "client/library/connection/request.h"

#include <stdlib.h>

#include "client/library/calls/client.h"
#include "client/library/error.h"
#include "client/library/pool/loss.h"
#include "protocol/common/macros.h"

void request_move(struct request *request, struct request_list *list)
{
    if (request->list)
        TAILQ_REMOVE(request->list, request, link);
    request->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, request, link);
}

void requests_init(struct requests *requests)
{
    TAILQ_INIT(&requests->finished);
}

void requests_release(struct requests *requests)
{
    for (uint64_t *id; (id = id_table_any(&requests->by_id));) {
        id_table_remove(&requests->by_id, id);
        free(CONTAINER_OF(id, struct request, id));
    }
}

struct request *request_create(struct connection *connection, const struct request_kind *kind)
{
    fftd_client *client = connection->client;
    struct request *request = calloc(1, kind->size);
    if (request) {
        request->id = ++client->last_number;
        request->kind = kind;
        request->connection = connection;
        if (id_table_add(&client->requests.by_id, &request->id))
            return request;
    }
    free(request);
    fault_no_memory(error_latest());
    return NULL;
}

struct request *request_create_with_output(struct connection *connection,
                                           const struct request_kind *kind, uint64_t bytes)
{
    struct request_kind with_room = *kind;
    with_room.size += bytes;
    struct request *request = request_create(connection, &with_room);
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
        request->connection->queues.suspects--;
    request->connection->queues.jobs -= request->kind->is_job;
    if (request->on_finish)
        request->on_finish(client, request);
    release_held(client, request);
    request_set_owner(client, request, request->owner);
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

static void queue(fftd_client *client, struct request *request)
{
    if (connection_check(request->connection, &request->fault) || check_held(request))
        request_finish(client, request);
    else
        queues_add(&request->connection->queues, request);
}

void request_queue(fftd_client *client, struct request *request)
{
    request->connection->queues.jobs += request->kind->is_job;
    queue(client, request);
}

void request_queue_again(fftd_client *client, struct request *request)
{
    request->state = REQUEST_UNSENT;
    request->input_sent = request->output_received = 0;
    request->reply_begun = request->answered = false;
    request->fault.code = 0;
    queue(client, request);
}

void request_queue_setup(fftd_client *client, struct request *request, request_hook *on_finish)
{
    request->is_setup = true;
    request->owner = OWNER_NOBODY;
    request->on_finish = on_finish;
    request_queue(client, request);
}

void request_frame_begun(struct request *request)
{
    if (request->state == REQUEST_UNSENT && request->kind->is_job)
        pacer_job_began(&request->connection->pacer, request_inline_bytes(request));
    request->state = REQUEST_SENDING;
    request_move(request, request->kind->is_long_poll ? &request->connection->queues.long_polls
                                                      : &request->connection->queues.in_flight);
}

/* Both sides have sent their last frame, so the id and the caller's memory are free again. */
static void settle(fftd_client *client, struct request *request)
{
    /* The daemon may still write to its output, so it stays in flight until the connection ends. */
    if (error_means_daemon_lost(request->fault.code)) {
        connection_drain(request->connection, &request->fault);
        return;
    }
    bool busy = request->fault.code == FAULT_BUSY;
    if (request->kind->is_job)
        pacer_job_ended(&request->connection->pacer, request_inline_bytes(request), !busy);
    if (busy && !request->cancelled) {
        request->was_busy = true;
        request_queue_again(client, request);
        pacer_pause(&request->connection->pacer);
        return;
    }
    if (busy)
        fault_set(&request->fault, FAULT_CANCELLED, "cancelled while the daemon had no room");
    request_finish(client, request);
}

void request_frame_sent(fftd_client *client, struct request *request, bool was_last)
{
    if (!was_last) {
        request_move(
            request,
            &request->connection->queues.lanes[request->is_setup ? LANE_SETUP : LANE_UNPACED]);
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

static struct request *first_with_failed_handle(const struct queues *queues)
{
    struct request *request;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_FOREACH (request, &queues->lanes[lane], link)
            if (check_held(request))
                return request;
    return NULL;
}

/* Finishing one may finish others, so each search starts anew. */
void requests_fail_holders(fftd_client *client)
{
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        for (struct request *request; (request = first_with_failed_handle(&connection->queues));)
            request_finish(client, request);
}
