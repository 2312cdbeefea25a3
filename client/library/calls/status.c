/* fftd_status(). */
#include <stdlib.h>

#include "client/library/calls/client.h"
#include "client/library/calls/json.h"
#include "client/library/error.h"

struct status {
    struct request request;
    char *json; /* NULL after a reply when memory ran out */
};

static void read_status(struct request *request, const struct frame *frame)
{
    static const char *const framing_keys[] = { "id", "more", "bytes", NULL };
    struct status *status = (struct status *)request;
    if (request->reply_begun)
        return;
    free(status->json);
    status->json = json_from_map(&frame->map, framing_keys);
}

static const struct request_kind status_kind = {
    .op = "status",
    .size = sizeof(struct status),
    .read = read_status,
};

static int ask(fftd_client *client, char **json)
{
    struct status *status =
        (struct status *)request_create(pool_first_open(&client->pool), &status_kind);
    if (!status)
        return FAULT_NO_MEMORY;
    int code = loop_call(&status->request);
    if (!code && !status->json)
        code = fault_no_memory(error_latest());
    if (code)
        free(status->json);
    else
        *json = status->json;
    dispatch_destroy(&status->request);
    return code;
}

int fftd_status(fftd_client *client, char **json)
{
    if (!json)
        return error_null("json");
    *json = NULL;
    int code = client_enter(client);
    if (code)
        return code;
    code = ask(client, json);
    client_leave(client);
    return code;
}
