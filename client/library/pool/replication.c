#include "client/library/pool/replication.h"

#include "client/library/error.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/loss.h"
#include "client/library/pool/pool.h"

static struct request *create_request(struct connection *connection, struct handle *handle)
{
    struct request *request = request_create(connection, &handle->kind->create);
    if (!request)
        return NULL;
    dispatch_hold(request, HELD_SUBJECT, handle);
    request->descriptor = handle->descriptor;
    if (handle->kind->prepare)
        handle->kind->prepare(request);
    return request;
}

static void mark_present(struct request *creation)
{
    struct handle *handle = creation->held[HELD_SUBJECT];
    struct handle_copy *copy = handle_copy_at(handle, member_of(creation->connection));
    copy->state = HANDLE_PRESENT;
    copy->losses = 0;
    if (handle->kind->on_present)
        handle->kind->on_present(creation);
}

/* Not left to the maker's thread, which may wake only after the next loss. */
static void on_created(struct request *request)
{
    struct handle *handle = request->held[HELD_SUBJECT];
    if (request->fault.code)
        return;
    mark_present(request);
    POOL_FOR_EACH (other, handle->pool) {
        if (&other->connection != handle->home && !handle->kind->is_home_only) {
            handle_copy_at(handle, other)->state = HANDLE_MISSING;
            other->connection.lacks_handles = true;
        }
    }
}

struct request *replication_begin(struct handle *handle, struct connection *home)
{
    handle->home = home;
    /* Asked for first, it is open by the time that the handle can be used. */
    if (handle->kind->wants_ring) {
        home->ring.is_wanted = true;
        ring_request(home);
    }
    struct request *request = create_request(home, handle);
    if (request)
        request->on_finish = on_created;
    return request;
}

static void on_settled(struct request *creation)
{
    struct handle *handle = creation->held[HELD_SUBJECT];
    on_created(creation);
    if (creation->fault.code)
        fault_set(&handle->fault, creation->fault.code, "the %s could not be made: %s",
                  handle->kind->create.op, creation->fault.message);
    handle->is_pending = false;
    handle->pool->pending_handles--;
    /* Not sooner, since a request that nobody owns is not sent again after a loss. */
    creation->owner = OWNER_NOBODY;
    dispatch_unpark(handle->pool);
}

void replication_detach(struct request *creation)
{
    struct handle *handle = creation->held[HELD_SUBJECT];
    handle->is_pending = true;
    handle->pool->pending_handles++;
    creation->on_finish = on_settled;
    dispatch_queue(creation);
}

static void mark_lost(struct member *member, struct handle *handle, const struct fault *cause)
{
    handle_copy_at(handle, member)->state = HANDLE_LOST;
    fault_set(&handle->fault, cause->code,
              "the %s could not be restored after reconnecting, so make a new one: %s",
              handle->kind->create.op, cause->message);
    dispatch_fail_holders(member->pool);
}

/* A daemon's refusal is final. If the connection ended instead, the next one tries again. */
static void on_restored(struct request *request)
{
    if (!request->fault.code) {
        mark_present(request);
        return;
    }
    struct handle *handle = request->held[HELD_SUBJECT];
    struct member *member = member_of(request->connection);
    struct handle_copy *copy = handle_copy_at(handle, member);
    copy->losses += request->losses;
    bool was_cut_off = request->connection->socket < 0;
    if (!was_cut_off || copy->losses >= LOSSES_TO_FAIL)
        mark_lost(member, handle, &request->fault);
}

static bool is_missing(struct handle *handle, const struct member *member)
{
    return handle && handle_copy_at(handle, member)->state == HANDLE_MISSING;
}

static struct handle *first_missing(const struct member *member)
{
    struct handle *handle;
    TAILQ_FOREACH (handle, &member->pool->handles, link)
        if (is_missing(handle, member))
            break;
    /* A stream may use an array that is newer than itself. */
    for (int i = 0; handle && i < HANDLE_MAX_USES; i++)
        if (is_missing(handle->uses[i], member))
            return handle->uses[i];
    return handle;
}

bool replication_restore(struct member *member)
{
    struct connection *connection = &member->connection;
    if (queues_hold_up_restoring(&connection->queues))
        return false;
    struct handle *handle = first_missing(member);
    connection->lacks_handles = handle != NULL;
    if (!handle)
        return true;
    struct request *request = create_request(connection, handle);
    if (request)
        dispatch_queue_setup(request, on_restored);
    else
        mark_lost(member, handle, error_latest());
    return false;
}
