#include "client/library/handle.h"

#include <unistd.h>

#include "client/library/client.h"

static void write_free(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "handle", request->target);
}

static const struct request_kind free_kind = {
    .op = "free",
    .size = sizeof(struct request),
    .write = write_free,
};

static int send_creation(fftd_client *client, struct handle *handle)
{
    struct request *request = request_create(client, &handle->kind->create);
    if (!request)
        return FAULT_NO_MEMORY;
    request_hold(request, HELD_SUBJECT, handle);
    int code = loop_call(client, request);
    request_destroy(client, request);
    return code;
}

int handle_create(fftd_client *client, struct handle *handle)
{
    handle->number = ++client->last_number;
    handle->references = 1;
    LIST_INSERT_HEAD(&client->handles, handle, link);
    handle->farewell = request_create(client, &free_kind);
    int code = handle->farewell ? send_creation(client, handle) : FAULT_NO_MEMORY;
    if (code) {
        if (handle->farewell)
            request_destroy(client, handle->farewell);
        handle_destroy(client, handle);
    }
    return code;
}

void handle_release(fftd_client *client, struct handle *handle)
{
    if (--handle->references > 0)
        return;
    handle->farewell->target = handle->number;
    request_set_owner(client, handle->farewell, OWNER_NOBODY);
    request_queue(client, handle->farewell);
    handle_destroy(client, handle);
}

void handle_destroy(fftd_client *client, struct handle *handle)
{
    LIST_REMOVE(handle, link);
    if (handle->descriptor >= 0)
        close(handle->descriptor);
    handle->kind->destroy(client, handle);
}
