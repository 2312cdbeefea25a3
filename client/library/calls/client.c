#include "client/library/calls/client.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/library/error.h"
#include "client/library/pool/replication.h"
#include "protocol/common/clock.h"

int client_enter(fftd_client *client)
{
    if (!client)
        return error_null("client");
    if (client->inherited)
        return fault_set(error_latest(), FAULT_FORKED,
                         "the client belongs to the parent process: connect again after fork()");
    pool_lock(&client->pool);
    return 0;
}

int client_check_owner(const fftd_client *client, const fftd_client *owner, const char *field)
{
    if (owner != client)
        return fault_set(error_latest(), FAULT_INVALID, "%s: belongs to another client", field);
    return 0;
}

int client_check_flags(uint64_t flags, uint64_t known)
{
    if (flags & ~known)
        return fault_set(error_latest(), FAULT_INVALID, "flags: %#" PRIx64 " is unknown",
                         flags & ~known);
    return 0;
}

uint64_t client_deadline(int timeout_ms)
{
    return timeout_ms < 0 ? CLOCK_NEVER : clock_ns() + (uint64_t)timeout_ms * NS_PER_MS;
}

void client_leave(fftd_client *client)
{
    pool_send(&client->pool);
    client_leave_holding(client);
}

void client_leave_holding(fftd_client *client)
{
    loop_publish(&client->pool);
    pthread_mutex_unlock(&client->pool.lock);
}

static int ask_for(struct handle *handle, struct connection *home)
{
    struct request *request = replication_begin(handle, home);
    if (!request)
        return FAULT_NO_MEMORY;
    int code = loop_call(request);
    dispatch_destroy(request);
    return code;
}

static bool has_yielded(const void *staging)
{
    return !staging_is_yielding(staging);
}

/* What the library made for itself must not cost the program a handle that it could have had. */
static int yield_and_ask_again(fftd_client *client, struct handle *handle)
{
    struct pool *pool = &client->pool;
    struct staging *staging = &handle->home->staging;
    bool may_have_room = handle->kind->wants_ring && plan_cache_yield(&client->plan_cache, pool);
    if (handle->kind->is_pinned) {
        may_have_room |= !LIST_EMPTY(&staging->buffers);
        staging_yield(staging);
        loop_wait(pool, has_yielded, staging, CLOCK_NEVER);
    }
    return may_have_room ? ask_for(handle, handle->home) : FAULT_LIMIT;
}

int client_create_handle(fftd_client *client, struct handle *handle)
{
    int code = handle_register(&client->pool, handle);
    if (code)
        return code;
    code = handle_reserve_frees(handle);
    if (!code)
        code = ask_for(handle,
                       (handle->kind->is_on_device ? pool_first_open : pool_pick)(&client->pool));
    if (code == FAULT_LIMIT)
        code = yield_and_ask_again(client, handle);
    if (code)
        handle_release(handle);
    return code;
}

static int create_without_waiting(fftd_client *client, struct handle *handle)
{
    int code = handle_register(&client->pool, handle);
    if (code)
        return code;
    struct request *request =
        handle_reserve_frees(handle) ? NULL : replication_begin(handle, pool_pick(&client->pool));
    if (!request) {
        handle_release(handle);
        return FAULT_NO_MEMORY;
    }
    replication_detach(request);
    return 0;
}

int client_open_handle(fftd_client *client, struct handle *handle, uint64_t flags)
{
    int code = client_check_flags(flags, FFTD_NO_WAIT);
    if (!code)
        code = client_enter(client);
    if (code) {
        free(handle);
        return code;
    }
    code = (flags & FFTD_NO_WAIT ? create_without_waiting : client_create_handle)(client, handle);
    client_leave(client);
    return code;
}

static bool is_settled(const void *handle)
{
    return !((const struct handle *)handle)->is_pending;
}

int client_await_handle(fftd_client *client, struct handle *handle, int timeout_ms)
{
    uint64_t deadline = client_deadline(timeout_ms);
    int code = client_enter(client);
    if (code)
        return code;
    code = loop_wait(&client->pool, is_settled, handle, deadline)
               ? error_report(&handle->fault)
               : fault_set(error_latest(), FAULT_TIMEOUT, "the %s is not ready yet",
                           handle->kind->create.op);
    client_leave(client);
    return code;
}

void client_close_handle(fftd_client *client, struct handle *handle)
{
    if (client_enter(client))
        return;
    handle_release(handle);
    client_leave(client);
}
