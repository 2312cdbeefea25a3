#include "daemon/session/handle.h"

#include <inttypes.h>

#include "protocol/common/macros.h"

int handle_add(struct handle *handle, const struct handle_kind *kind, const struct request *request,
               struct fault *fault)
{
    struct id_table *handles = &request->session->handles;
    *handle = (struct handle){ .number = request->handle, .kind = kind };
    if (id_table_find(handles, handle->number))
        return fault_set(fault, FAULT_INVALID, "handle: %" PRIu64 " is in use", handle->number);
    return id_table_add(handles, &handle->number) ? 0 : fault_no_memory(fault);
}

void handle_free(struct session *session, struct handle *handle)
{
    id_table_remove(&session->handles, &handle->number);
    handle->kind->release(handle);
}

bool handles_free_all(struct session *session)
{
    uint64_t *entry;
    while ((entry = id_table_any(&session->handles)) && credit_take(session))
        handle_free(session, CONTAINER_OF(entry, struct handle, number));
    return !entry;
}

struct handle *handle_find(const struct session *session, const struct handle_kind *kind,
                           const char *key, uint64_t number, struct fault *fault)
{
    uint64_t *entry = id_table_find(&session->handles, number);
    struct handle *handle = entry ? CONTAINER_OF(entry, struct handle, number) : NULL;
    if (handle && handle->is_ready && (!kind || handle->kind == kind))
        return handle;
    fault_set(fault, FAULT_INVALID, "%s: this connection has no %s %" PRIu64 "%s", key,
              kind ? kind->name : "handle", number, handle && !handle->is_ready ? " yet" : "");
    return NULL;
}

int handle_serve_free(struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    struct handle *handle = handle_find(session, NULL, "handle", request->handle, fault);
    if (!handle)
        return fault->code;
    handle_free(session, handle);
    session_reply(session, &(struct reply){ .id = request->id });
    return 0;
}
