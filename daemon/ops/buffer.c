#include "daemon/ops/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/memory/memfd.h"
#include "daemon/net/reply.h"
#include "daemon/server.h"
#include "protocol/common/macros.h"

struct buffer {
    struct handle handle;
    struct task task; /* while it is being pinned */
    struct region region;
    struct pinner *pinner;
    struct account *account;
    uint64_t inode;
    uint64_t references;
};

static void let_go(struct buffer *buffer)
{
    if (--buffer->references == 0)
        pinner_release(buffer->pinner, &buffer->region);
}

static void release_handle(struct handle *handle)
{
    struct buffer *buffer = CONTAINER_OF(handle, struct buffer, handle);
    id_table_remove(&buffer->task.connection->inodes, &buffer->inode);
    let_go(buffer);
}

static const struct handle_kind buffer_kind = { "buffer", release_handle };

/* Pinning is short, and its end answers the request. */
static void abort_pinning(struct task *task, const struct fault *reason)
{
    (void)task;
    (void)reason;
}

static const struct task_kind pinning_kind = { .abort = abort_pinning };

static int charge(struct buffer *buffer, struct fault *fault)
{
    if (account_charge(buffer->account, RESOURCE_BUFFERS, 1, fault))
        return fault->code;
    if (!account_charge(buffer->account, RESOURCE_PINNED_BYTES, buffer->region.bytes, fault))
        return 0;
    account_refund(buffer->account, RESOURCE_BUFFERS, 1);
    return fault->code;
}

static void refund(struct buffer *buffer)
{
    account_refund(buffer->account, RESOURCE_PINNED_BYTES, buffer->region.bytes);
    account_refund(buffer->account, RESOURCE_BUFFERS, 1);
}

static void on_region_done(struct region *region)
{
    struct buffer *buffer = CONTAINER_OF(region, struct buffer, region);
    struct connection *connection = buffer->task.connection;
    if (region->is_leaving) {
        refund(buffer);
        free(buffer);
        return;
    }
    task_close(&buffer->task);
    if (region->fault.code) {
        reply_error(connection, &buffer->task.id, &region->fault);
        handle_free(connection, &buffer->handle);
        return;
    }
    buffer->handle.is_ready = true;
    writer_u64(reply_begin(connection, buffer->task.id), "size", region->bytes);
    reply_end(connection);
}

static int enrol(struct buffer *buffer, const struct request *request, struct fault *fault)
{
    struct connection *connection = request->connection;
    /* Two mappings of one memory would hide an overlap of input and output. */
    if (id_table_find(&connection->inodes, buffer->inode))
        return fault_set(fault, FAULT_INVALID, "descriptor: this memfd is already a buffer");
    if (!id_table_add(&connection->inodes, &buffer->inode))
        return fault_no_memory(fault);
    if (!handle_add(&buffer->handle, &buffer_kind, request, fault)) {
        if (!task_open(&buffer->task, &pinning_kind, connection, request->id, fault))
            return 0;
        id_table_remove(&connection->handles, &buffer->handle.number);
    }
    id_table_remove(&connection->inodes, &buffer->inode);
    return fault->code;
}

int buffer_serve(struct request *request, struct fault *fault)
{
    if (peer_is_remote(&request->connection->peer))
        return fault_set(fault, FAULT_INVALID,
                         "buffer: memory cannot be shared over TCP; send the samples inline");
    if (request->descriptor < 0)
        return fault_set(fault, FAULT_INVALID, "descriptor: none came with the request");
    struct buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return fault_no_memory(fault);
    buffer->region.descriptor = request->descriptor;
    buffer->region.user_id = request->connection->peer.user_id;
    buffer->region.on_done = on_region_done;
    buffer->pinner = &request->connection->server->pinner;
    buffer->account = request->connection->account;
    buffer->references = 1;
    if (!memfd_check(request->descriptor, &buffer->region.bytes, &buffer->inode, fault) &&
        !charge(buffer, fault)) {
        if (!enrol(buffer, request, fault)) {
            request->descriptor = -1;
            pinner_pin(buffer->pinner, &buffer->region);
            return 0;
        }
        refund(buffer);
    }
    free(buffer);
    return fault->code;
}

struct place {
    uint64_t buffer, offset;
};

static int read_place(const char *key, const msgpack_object *map, struct place *place,
                      struct fault *fault)
{
    static const struct field fields[] = {
        { .key = "buffer", .type = FIELD_U64, .offset = offsetof(struct place, buffer) },
        { .key = "offset", .type = FIELD_U64, .offset = offsetof(struct place, offset) },
    };
    const struct field_table table = { fields, COUNT_OF(fields) };
    uint64_t present;
    if (fields_read(table, map, place, &present, fault) ||
        fields_require(table, FIELD_BIT(0), present, fault))
        return fault_set(fault, fault->code, "%s: %s", key, fault->message);
    return 0;
}

int range_open(struct range *range, const struct connection *connection, const char *key,
               const msgpack_object *map, uint64_t bytes, uint32_t dtype, struct fault *fault)
{
    struct place place = { 0 };
    if (read_place(key, map, &place, fault))
        return fault->code;
    struct handle *handle = handle_find(connection, &buffer_kind, key, place.buffer, fault);
    if (!handle)
        return fault->code;
    struct buffer *buffer = CONTAINER_OF(handle, struct buffer, handle);
    uint64_t size = buffer->region.bytes;
    if (place.offset > size || bytes > size - place.offset)
        return fault_set(fault, FAULT_INVALID,
                         "%s: %" PRIu64 " bytes at offset %" PRIu64
                         " do not fit in a buffer of %" PRIu64,
                         key, bytes, place.offset, size);
    if (spec_check_offset(key, place.offset, dtype, fault))
        return fault->code;
    buffer->references++;
    *range = (struct range){ buffer, buffer->region.memory + place.offset };
    return 0;
}

void range_release(struct range *range)
{
    if (range->buffer)
        let_go(range->buffer);
    range->buffer = NULL;
}
