#include "client/library/handle.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/library/client.h"
#include "client/library/error.h"
#include "client/library/loss.h"

static void write_free(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "handle", request->target);
}

static const struct request_kind free_kind = {
    .op = "free",
    .size = sizeof(struct request),
    .write = write_free,
};

static struct request *create_request(fftd_client *client, struct handle *handle)
{
    struct request *request = request_create(client, &handle->kind->create);
    if (!request)
        return NULL;
    request_hold(request, HELD_SUBJECT, handle);
    if (handle->kind->prepare)
        handle->kind->prepare(client, request);
    return request;
}

static void keep(fftd_client *client, struct request *creation)
{
    struct handle *handle = creation->held[HELD_SUBJECT];
    handle->state = HANDLE_KEPT;
    handle->losses = 0;
    if (handle->kind->on_kept)
        handle->kind->on_kept(client, creation);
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
    if (!request->fault.code)
        keep(client, request);
}

static int send_creation(fftd_client *client, struct handle *handle)
{
    struct request *request = create_request(client, handle);
    if (!request)
        return FAULT_NO_MEMORY;
    request->on_finish = on_created;
    int code = loop_call(client, request);
    request_destroy(client, request);
    return code;
}

int handle_create(fftd_client *client, struct handle *handle)
{
    handle->number = ++client->last_number;
    handle->references = 1;
    for (int i = 0; i < HANDLE_MAX_USES; i++)
        if (handle->uses[i])
            handle->uses[i]->references++;
    TAILQ_INSERT_TAIL(&client->handles, handle, link);
    handle->farewell = request_create(client, &free_kind);
    int code = handle->farewell ? send_creation(client, handle) : FAULT_NO_MEMORY;
    if (code) {
        if (handle->farewell)
            request_destroy(client, handle->farewell);
        destroy_and_release_uses(client, handle);
    }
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
    if (handle->state == HANDLE_KEPT) {
        handle->farewell->target = handle->number;
        request_set_owner(client, handle->farewell, OWNER_NOBODY);
        request_queue(client, handle->farewell);
    } else {
        request_destroy(client, handle->farewell);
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
    handle->kind->destroy(client, handle);
}

void handles_forget(fftd_client *client)
{
    struct handle *handle;
    TAILQ_FOREACH (handle, &client->handles, link)
        if (handle->state == HANDLE_KEPT)
            handle->state = HANDLE_MISSING;
}

static void lose(fftd_client *client, struct handle *handle, const struct fault *cause)
{
    handle->state = HANDLE_LOST;
    fault_set(&handle->fault, cause->code,
              "the %s could not be restored after reconnecting, so make a new one: %s",
              handle->kind->create.op, cause->message);
    requests_fail_holders(client);
}

static void on_restored(fftd_client *client, struct request *request)
{
    struct handle *handle = request->held[HELD_SUBJECT];
    bool was_cut_off = client->connection.socket < 0;
    if (!request->fault.code) {
        keep(client, request);
        return;
    }
    handle->losses += request->losses;
    if (!was_cut_off || handle->losses >= LOSSES_TO_FAIL)
        lose(client, handle, &request->fault);
}

static struct handle *first_missing(const fftd_client *client)
{
    struct handle *handle;
    TAILQ_FOREACH (handle, &client->handles, link)
        if (handle->state == HANDLE_MISSING)
            break;
    return handle;
}

bool handles_restore(fftd_client *client)
{
    if (requests_await_answer(&client->requests))
        return false;
    struct handle *handle = first_missing(client);
    if (!handle)
        return true;
    struct request *request = create_request(client, handle);
    if (request)
        request_queue_setup(client, request, on_restored);
    else
        lose(client, handle, error_latest());
    return false;
}
