#include "client/library/connection/request.h"

#include <stdlib.h>
#include <string.h>

#include "client/library/connection/connection.h"
#include "client/library/error.h"
#include "protocol/common/macros.h"

void requests_init(struct requests *requests)
{
    TAILQ_INIT(&requests->finished);
    requests->by_id.keeps_slots = true;
}

void requests_release(struct requests *requests)
{
    for (uint64_t *id; (id = id_table_any(&requests->by_id));) {
        id_table_remove(&requests->by_id, id);
        free(CONTAINER_OF(id, struct request, id));
    }
    id_table_release(&requests->by_id);
}

struct request *request_create(struct connection *connection, const struct request_kind *kind)
{
    /* Unlike calloc(), this is served from the thread's cache. */
    struct request *request = malloc(kind->size);
    if (request) {
        memset(request, 0, offsetof(struct request, fault.message) + 1);
        memset(request + 1, 0, kind->size - sizeof *request);
        request->id = ++connection->requests->last_id;
        request->kind = kind;
        request->connection = connection;
        if (id_table_add(&connection->requests->by_id, &request->id))
            return request;
    }
    free(request);
    fault_no_memory(error_latest());
    return NULL;
}

struct request *request_create_with_output(struct connection *connection,
                                           const struct request_kind *kind, uint64_t bytes)
{
    struct request_kind with_room = *kind;
    with_room.size += bytes;
    struct request *request = request_create(connection, &with_room);
    if (request) {
        request->kind = kind;
        request->output = (char *)request + kind->size;
        request->output_bytes = bytes;
    }
    return request;
}

void request_write_handle(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "handle", request->target);
}

static const struct request_kind free_kind = {
    .op = "free",
    .size = sizeof(struct request),
    .write = request_write_handle,
};

struct request *request_create_free(struct connection *connection, uint64_t handle)
{
    struct request *request = request_create(connection, &free_kind);
    if (request)
        request->target = handle;
    return request;
}

void request_write_operation(const struct request *request, struct writer *writer)
{
    writer_text(writer, "op", request->kind->op);
    if (request->kind->write)
        request->kind->write(request, writer);
}

void request_post(struct request *request)
{
    request->owner = OWNER_NOBODY;
    request_enter(request, REQUEST_QUEUED);
}

static void write_cancel(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "job", request->target);
}

static const struct request_kind cancel_kind = {
    .op = "cancel",
    .size = sizeof(struct request),
    .write = write_cancel,
};

bool request_post_cancel(const struct request *job)
{
    struct request *request = request_create(job->connection, &cancel_kind);
    if (request) {
        request->target = job->id;
        request_post(request);
    }
    return request;
}

void request_free(struct request *request)
{
    queues_move(request, NULL);
    id_table_remove(&request->connection->requests->by_id, &request->id);
    free(request);
}

struct request *request_find(const struct requests *requests, uint64_t id)
{
    uint64_t *entry = id_table_find(&requests->by_id, id);
    return entry ? CONTAINER_OF(entry, struct request, id) : NULL;
}

/*                     first byte           last frame       answered
 *     NEW ---> QUEUED ----------> SENDING -----------> SENT --------> ENDED ---> FINISHED
 *               |  ^                 |                  |               ^
 *               |  +-----------------+------------------+               |
 *               |    busy, or the daemon was lost:      |               |
 *               |    it is sent again, if that is safe  +--- if not --->+
 *               |                                                       |
 *               +-------------------------------------------------------+
 *                 cancelled, unsendable, a failed handle, or no daemon
 *
 * Being answered is a flag and not a state, since a refusal can come during SENDING. Most requests
 * pass through ENDED at once. A stream's piece stays there until all earlier pieces have ended. */
void request_enter(struct request *request, enum request_state state)
{
    struct connection *connection = request->connection;
    struct queues *queues = &connection->queues;
    const struct request_kind *kind = request->kind;
    enum request_state previous = request->state;
    request->state = state;
    switch (state) {
    case REQUEST_QUEUED:
        if (previous == REQUEST_NEW)
            queues->jobs += kind->is_job;
        request->input_sent = request->output_received = 0;
        request->reply_begun = request->answered = request->is_in_ring = false;
        request->fault.code = 0;
        queues_add(queues, request);
        break;
    case REQUEST_SENDING:
        if (previous == REQUEST_QUEUED && kind->is_job)
            pacer_job_began(&connection->pacer, request_inline_bytes(request));
        if (request_wraps(request))
            TAILQ_INSERT_TAIL(&queues->wrapped, request, stage.wrapped_link);
        queues_move(request, kind->is_long_poll ? &queues->long_polls : &queues->in_flight);
        break;
    case REQUEST_ENDED:
        request->is_in_ring = false;
        queues_move(request, NULL);
        break;
    case REQUEST_FINISHED:
        queues->jobs -= kind->is_job;
        queues->suspects -= request->losses >= LOSSES_TO_SUSPECT;
        break;
    case REQUEST_NEW:
    case REQUEST_SENT:
        break;
    }
}
