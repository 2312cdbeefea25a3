#include "client/library/pool/dispatch.h"

#include "client/library/error.h"
#include "client/library/pool/pool.h"

void dispatch_hold(struct request *request, enum request_hold role, struct handle *handle)
{
    handle->references++;
    request->held[role] = handle;
}

static void release_held(struct request *request)
{
    for (int role = 0; role < HELD_COUNT; role++) {
        if (request->held[role])
            handle_release(request->held[role]);
        request->held[role] = NULL;
    }
    while (request->also_held_count > 0)
        handle_release(request->also_held[--request->also_held_count]);
}

/* Of the HELD_COUNT + also_held_count that it has room for; or NULL. */
static const struct handle *held_at(const struct request *request, unsigned index)
{
    return index < HELD_COUNT ? request->held[index] : request->also_held[index - HELD_COUNT];
}

int dispatch_check_held(const struct request *request, struct fault *fault)
{
    for (unsigned i = 0; i < HELD_COUNT + request->also_held_count; i++) {
        const struct handle *handle = held_at(request, i);
        if (handle && handle->fault.code) {
            *fault = handle->fault;
            return fault->code;
        }
    }
    return 0;
}

/* It leaves a sequenced job for the daemon to refuse. */
static bool fails_for_handle(struct request *request)
{
    return !request->is_sequenced && dispatch_check_held(request, &request->fault);
}

void dispatch_destroy(struct request *request)
{
    release_held(request);
    request_free(request);
}

void dispatch_set_owner(struct request *request, enum request_owner owner)
{
    request->owner = owner;
    if (request->state != REQUEST_FINISHED)
        return;
    if (owner == OWNER_NOBODY)
        dispatch_destroy(request);
    else
        queues_move(request,
                    owner == OWNER_ANY_WAIT ? &request->connection->requests->finished : NULL);
}

void dispatch_finish(struct request *request)
{
    request_enter(request, REQUEST_FINISHED);
    if (request->on_finish)
        request->on_finish(request);
    release_held(request);
    dispatch_set_owner(request, request->owner);
}

void dispatch_end(struct request *request)
{
    request_enter(request, REQUEST_ENDED);
    if (request->kind->end)
        request->kind->end(request);
    else
        dispatch_finish(request);
}

static bool needs_pending_handle(const struct request *request)
{
    for (unsigned i = 0; i < HELD_COUNT + request->also_held_count; i++) {
        const struct handle *handle = held_at(request, i);
        if (handle && handle->is_pending && request->kind != &handle->kind->create)
            return true;
    }
    return false;
}

/* A stream's pieces must reach the daemon in order, and so must the jobs on device arrays. */
static bool follows_parked(const struct request *request)
{
    const struct request *parked;
    if (!request->is_sequenced && !request->kind->is_sent_once)
        return false;
    TAILQ_FOREACH_REVERSE (parked, &request->connection->queues.lanes[LANE_PARKED], request_list,
                           link) {
        bool is_same_order = request->is_sequenced
                                 ? parked->is_sequenced
                                 : parked->held[HELD_SUBJECT] == request->held[HELD_SUBJECT];
        if (is_same_order && parked->id < request->id)
            return true;
    }
    return false;
}

void dispatch_queue(struct request *request)
{
    struct connection *connection = request->connection;
    request_enter(request, REQUEST_QUEUED);
    if (connection_check(connection, &request->fault) || fails_for_handle(request))
        dispatch_end(request);
    else if (member_of(connection)->pool->pending_handles > 0 &&
             (needs_pending_handle(request) || follows_parked(request)))
        queues_move(request, &connection->queues.lanes[LANE_PARKED]);
}

void dispatch_unpark(struct pool *pool)
{
    POOL_FOR_EACH (member, pool) {
        struct request_list parked = TAILQ_HEAD_INITIALIZER(parked);
        queues_move_all(&member->connection.queues.lanes[LANE_PARKED], &parked);
        while (!TAILQ_EMPTY(&parked))
            dispatch_queue(TAILQ_FIRST(&parked));
    }
}

void dispatch_queue_setup(struct request *request, request_hook *on_finish)
{
    request->is_setup = true;
    request->owner = OWNER_NOBODY;
    request->on_finish = on_finish;
    dispatch_queue(request);
}

void dispatch_done(struct request *request)
{
    struct connection *connection = request->connection;
    struct fault *fault = &request->fault;
    if (error_means_daemon_lost(fault->code)) {
        /* The daemon may still write its output, so it stays in flight until the connection ends.
         */
        connection_drain(connection, fault);
    } else if (fault->code == FAULT_BUSY && (!request->cancelled || request->is_sequenced)) {
        request->was_busy = true;
        dispatch_queue(request);
        pacer_pause(&connection->pacer);
    } else {
        if (fault->code == FAULT_BUSY)
            fault_set(fault, FAULT_CANCELLED, "cancelled while the daemon had no room");
        dispatch_end(request);
    }
}

static struct request *first_with_failed_handle(const struct queues *queues)
{
    struct request *request;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_FOREACH (request, &queues->lanes[lane], link)
            if (fails_for_handle(request))
                return request;
    return NULL;
}

/* Ending one may end others, so each search starts anew. */
void dispatch_fail_holders(struct pool *pool)
{
    POOL_FOR_EACH (member, pool) {
        struct request *request;
        while ((request = first_with_failed_handle(&member->connection.queues)))
            dispatch_end(request);
    }
}
