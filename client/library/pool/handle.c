#include "client/library/pool/handle.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/library/error.h"
#include "client/library/pool/pool.h"

struct handle_copy *handle_copy_at(struct handle *handle, const struct member *member)
{
    return &handle->copies[member->index];
}

bool handle_is_present(const struct handle *handle, struct connection *connection)
{
    return handle->copies[member_of(connection)->index].state == HANDLE_PRESENT;
}

/* NOLINTNEXTLINE(misc-no-recursion): what a handle uses has no uses of its own */
static void destroy_and_release_uses(struct handle *handle)
{
    struct handle *uses[HANDLE_MAX_USES];
    memcpy(uses, handle->uses, sizeof uses);
    handle_destroy(handle);
    for (int i = 0; i < HANDLE_MAX_USES; i++)
        if (uses[i])
            handle_release(uses[i]);
}

int handle_register(struct pool *pool, struct handle *handle)
{
    handle->pool = pool;
    handle->number = ++pool->requests.last_id;
    handle->references = 1;
    for (int i = 0; i < HANDLE_MAX_USES; i++)
        if (handle->uses[i])
            handle->uses[i]->references++;
    TAILQ_INSERT_TAIL(&pool->handles, handle, link);
    handle->copies = calloc(pool->size, sizeof *handle->copies);
    if (handle->copies)
        return 0;
    destroy_and_release_uses(handle);
    return fault_no_memory(error_latest());
}

int handle_reserve_frees(struct handle *handle)
{
    POOL_FOR_EACH (member, handle->pool) {
        struct request *request = request_create_free(&member->connection, handle->number);
        if (!request)
            return FAULT_NO_MEMORY;
        handle_copy_at(handle, member)->free_request = request;
    }
    return 0;
}

void handle_release(struct handle *handle)
{
    if (--handle->references > 0)
        return;
    POOL_FOR_EACH (member, handle->pool) {
        const struct handle_copy *copy = handle_copy_at(handle, member);
        /* The checks of dispatch_queue() cannot fail: a "free" holds no handle, and a connection
         * that is closed has no copy present. */
        if (copy->state == HANDLE_PRESENT)
            request_post(copy->free_request);
        else if (copy->free_request)
            request_free(copy->free_request);
    }
    destroy_and_release_uses(handle);
}

void handle_free_memory(struct handle *handle)
{
    free(handle);
}

void handle_destroy(struct handle *handle)
{
    TAILQ_REMOVE(&handle->pool->handles, handle, link);
    if (handle->descriptor >= 0)
        close(handle->descriptor);
    free(handle->copies);
    handle->kind->destroy(handle);
}

void handle_describe_loss(struct fault *fault, const struct fault *cause)
{
    fault_set(fault, FAULT_ARRAY_LOST, "the device arrays were lost, so make new ones: %s",
              cause->message);
}

void handles_forget(struct member *member, const struct fault *cause)
{
    struct handle *handle;
    TAILQ_FOREACH (handle, &member->pool->handles, link) {
        struct handle_copy *copy = handle_copy_at(handle, member);
        if (copy->state != HANDLE_PRESENT)
            continue;
        if (handle->kind->is_on_device) {
            copy->state = HANDLE_LOST;
            handle_describe_loss(&handle->fault, cause);
        } else {
            copy->state = handle->kind->is_dispensable ? HANDLE_NEW : HANDLE_MISSING;
        }
    }
}
