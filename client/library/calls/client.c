#include "client/library/calls/client.h"

#include <stdlib.h>

#include "client/library/error.h"
#include "client/library/pool/replication.h"

int client_enter(fftd_client *client)
{
    if (!client)
        return error_null("client");
    if (client->inherited)
        return fault_set(error_latest(), FAULT_FORKED,
                         "the client belongs to the parent process: connect again after fork()");
    pthread_mutex_lock(&client->pool.lock);
    return 0;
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

int client_create_handle(fftd_client *client, struct handle *handle)
{
    int code = handle_register(&client->pool, handle);
    if (code)
        return code;
    struct request *request = replication_begin(handle, pool_pick(&client->pool));
    code = request ? loop_call(request) : FAULT_NO_MEMORY;
    if (request)
        dispatch_destroy(request);
    if (code)
        handle_release(handle);
    return code;
}

int client_open_handle(fftd_client *client, struct handle *handle)
{
    int code = client_enter(client);
    if (code) {
        free(handle);
        return code;
    }
    code = client_create_handle(client, handle);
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
