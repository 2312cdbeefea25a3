#include "client/library/pool/handle.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/library/calls/client.h"
#include "client/library/error.h"
#include "client/library/pool/loss.h"

static void write_free(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "handle", request->target);
}

static const struct request_kind free_kind = {
    .op = "free",
    .size = sizeof(struct request),
    .write = write_free,
};

struct handle_copy *handle_copy_at(struct handle *handle, const struct connection *connection)
{
    return &handle->copies[connection->index];
}

static struct request *create_request(struct connection *connection, struct handle *handle)
{
    struct request *request = request_create(connection, &handle->kind->create);
    if (!request)
        return NULL;
    request_hold(request, HELD_SUBJECT, handle);
    if (handle->kind->prepare)
        handle->kind->prepare(connection->client, request);
    return request;
}

static void keep(fftd_client *client, struct request *creation)
{
    struct handle *handle = creation->held[HELD_SUBJECT];
    struct handle_copy *copy = handle_copy_at(handle, creation->connection);
    copy->state = HANDLE_PRESENT;
    copy->losses = 0;
    if (handle->kind->on_present)
        handle->kind->on_present(client, creation);
}

/* NOLINTNEXTLINE(misc-no-recursion): what a handle uses has no uses of its own */
static void destroy_and_release_uses(fftd_client *client, struct handle *handle)
{
    struct handle *uses[HANDLE_MAX_USES];
    memcpy(uses, handle->uses, sizeof uses);
    handle_destroy(client, handle);
    for (int i = 0; i < HANDLE_MAX_USES; i++)
        if (uses[i])
            handle_release(client, uses[i]);
}

/* Not left to the maker's thread, which may wake only after the next loss. */
static void on_created(fftd_client *client, struct request *request)
{
    struct handle *handle = request->held[HELD_SUBJECT];
    if (request->fault.code)
        return;
    keep(client, request);
    CLIENT_FOR_EACH_CONNECTION (other, client) {
        if (other != handle->home && !handle->kind->is_home_only) {
            handle_copy_at(handle, other)->state = HANDLE_MISSING;
            other->lacks_handles = true;
        }
    }
}

static int send_creation(fftd_client *client, struct handle *handle)
{
    struct request *request = create_request(handle->home, handle);
    if (!request)
        return FAULT_NO_MEMORY;
    request->on_finish = on_created;
    int code = loop_call(client, request);
    request_destroy(client, request);
    return code;
}

int handle_create_local(fftd_client *client, struct handle *handle)
{
    handle->number = ++client->last_number;
    handle->references = 1;
    for (int i = 0; i < HANDLE_MAX_USES; i++)
        if (handle->uses[i])
            handle->uses[i]->references++;
    TAILQ_INSERT_TAIL(&client->handles, handle, link);
    handle->copies = calloc(client->connection_count, sizeof *handle->copies);
    if (handle->copies)
        return 0;
    destroy_and_release_uses(client, handle);
    return fault_no_memory(error_latest());
}

int handle_create(fftd_client *client, struct handle *handle)
{
    int code = handle_create_local(client, handle);
    if (code)
        return code;
    handle->home = client_pick(client);
    CLIENT_FOR_EACH_CONNECTION (connection, client)
        if (!(handle_copy_at(handle, connection)->free_request =
                  request_create(connection, &free_kind)))
            code = FAULT_NO_MEMORY;
    if (!code)
        code = send_creation(client, handle);
    if (code)
        handle_release(client, handle);
    return code;
}

int handle_offer(fftd_client *client, struct handle *handle)
{
    int code = client_enter(client);
    if (code) {
        free(handle);
        return code;
    }
    code = handle_create(client, handle);
    client_leave(client);
    return code;
}

void handle_release(fftd_client *client, struct handle *handle)
{
    if (--handle->references > 0)
        return;
    CLIENT_FOR_EACH_CONNECTION (connection, client) {
        const struct handle_copy *copy = handle_copy_at(handle, connection);
        if (copy->state == HANDLE_PRESENT) {
            copy->free_request->target = handle->number;
            request_set_owner(client, copy->free_request, OWNER_NOBODY);
            request_queue(client, copy->free_request);
        } else if (copy->free_request) {
            request_destroy(client, copy->free_request);
        }
    }
    destroy_and_release_uses(client, handle);
}

void handle_give_up(fftd_client *client, struct handle *handle)
{
    if (client_enter(client))
        return;
    handle_release(client, handle);
    client_leave(client);
}

void handle_free_memory(fftd_client *client, struct handle *handle)
{
    (void)client;
    free(handle);
}

void handle_destroy(fftd_client *client, struct handle *handle)
{
    TAILQ_REMOVE(&client->handles, handle, link);
    if (handle->descriptor >= 0)
        close(handle->descriptor);
    free(handle->copies);
    handle->kind->destroy(client, handle);
}

void handles_forget(struct connection *connection)
{
    struct handle *handle;
    TAILQ_FOREACH (handle, &connection->client->handles, link)
        if (handle_copy_at(handle, connection)->state == HANDLE_PRESENT)
            handle_copy_at(handle, connection)->state = HANDLE_MISSING;
}

static void lose(struct connection *connection, struct handle *handle, const struct fault *cause)
{
    handle_copy_at(handle, connection)->state = HANDLE_LOST;
    fault_set(&handle->fault, cause->code,
              "the %s could not be restored after reconnecting, so make a new one: %s",
              handle->kind->create.op, cause->message);
    requests_fail_holders(connection->client);
}

static void on_restored(fftd_client *client, struct request *request)
{
    struct handle *handle = request->held[HELD_SUBJECT];
    bool was_cut_off = request->connection->socket < 0;
    if (!request->fault.code) {
        keep(client, request);
        return;
    }
    struct handle_copy *copy = handle_copy_at(handle, request->connection);
    copy->losses += request->losses;
    if (!was_cut_off || copy->losses >= LOSSES_TO_FAIL)
        lose(request->connection, handle, &request->fault);
}

static struct handle *first_missing(const struct connection *connection)
{
    struct handle *handle;
    TAILQ_FOREACH (handle, &connection->client->handles, link)
        if (handle_copy_at(handle, connection)->state == HANDLE_MISSING)
            break;
    return handle;
}

bool handles_restore(struct connection *connection)
{
    if (queues_await_answer(&connection->queues))
        return false;
    struct handle *handle = first_missing(connection);
    connection->lacks_handles = handle != NULL;
    if (!handle)
        return true;
    struct request *request = create_request(connection, handle);
    if (request)
        request_queue_setup(connection->client, request, on_restored);
    else
        lose(connection, handle, error_latest());
    return false;
}
