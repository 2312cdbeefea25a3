#include "daemon/session/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/memory/memfd.h"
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

static void refund(struct buffer *buffer)
{
    account_refund(buffer->account, RESOURCE_PINNED_BYTES, buffer->region.bytes);
    account_refund(buffer->account, RESOURCE_BUFFERS, 1);
}

static void let_go(struct buffer *buffer)
{
    if (--buffer->references > 0)
        return;
    refund(buffer);
    pinner_release(buffer->pinner, &buffer->region);
}

static void release_handle(struct handle *handle)
{
    struct buffer *buffer = CONTAINER_OF(handle, struct buffer, handle);
    id_table_remove(&buffer->task.session->inodes, &buffer->inode);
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

static void on_region_done(struct region *region)
{
    struct buffer *buffer = CONTAINER_OF(region, struct buffer, region);
    struct session *session = buffer->task.session;
    if (region->is_leaving) {
        free(buffer);
        return;
    }
    task_close(&buffer->task);
    if (region->fault.code) {
        session_refuse(session, &buffer->task.id, &region->fault);
        handle_free(session, &buffer->handle);
        return;
    }
    buffer->handle.is_ready = true;
    session_reply(session, &(struct reply){
                               .id = buffer->task.id, .parts = REPLY_SIZE, .size = region->bytes });
}

static int enrol(struct buffer *buffer, const struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    /* Two mappings of one memory would hide an overlap of input and output. */
    if (id_table_find(&session->inodes, buffer->inode))
        return fault_set(fault, FAULT_INVALID, "descriptor: this memfd is already a buffer");
    if (!id_table_add(&session->inodes, &buffer->inode))
        return fault_no_memory(fault);
    if (!handle_add(&buffer->handle, &buffer_kind, request, fault)) {
        if (!task_open(&buffer->task, &pinning_kind, session, request->id, fault))
            return 0;
        id_table_remove(&session->handles, &buffer->handle.number);
    }
    id_table_remove(&session->inodes, &buffer->inode);
    return fault->code;
}

int buffer_serve(struct request *request, struct fault *fault)
{
    if (peer_is_remote(&request->session->peer))
        return fault_set(fault, FAULT_INVALID,
                         "buffer: memory cannot be shared over TCP; send the samples inline");
    struct buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return fault_no_memory(fault);
    buffer->region.descriptor = request->descriptor;
    buffer->region.user_id = request->session->peer.user_id;
    buffer->region.on_done = on_region_done;
    buffer->pinner = &request->session->service->pinner;
    buffer->account = request->session->account;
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

int range_find(struct range *range, const struct session *session, const char *key,
               struct place place, uint64_t bytes, uint32_t dtype, struct fault *fault)
{
    struct handle *handle = handle_find(session, &buffer_kind, key, place.buffer, fault);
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
    *range = (struct range){ buffer, buffer->region.memory + place.offset };
    return 0;
}

void range_hold(const struct range *range)
{
    if (range->buffer)
        range->buffer->references++;
}

void range_release(struct range *range)
{
    if (range->buffer)
        let_go(range->buffer);
    range->buffer = NULL;
}
