#include "client/library/calls/buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/library/calls/client.h"
#include "client/library/close.h"
#include "client/library/error.h"
#include "client/library/memfd.h"
#include "protocol/common/sizes.h"

/* What the client's tree holds. */
struct mapping {
    char *memory;
    size_t bytes;
};

struct buffer {
    struct handle handle;
    struct mapping mapping;
    size_t bytes;            /* that were asked for */
    bool freed;              /* by the caller, while jobs still use it */
    bool kept;               /* mapped after the client is closed */
    LIST_ENTRY(buffer) link; /* while it is being filled */
};

/* Mappings never overlap, so a key of one byte equals the buffer that holds it. */
static int compare_ranges(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    uintptr_t a_start = (uintptr_t)a->memory, b_start = (uintptr_t)b->memory;
    if (a_start < b_start)
        return b_start - a_start >= a->bytes ? -1 : 0;
    return a_start - b_start >= b->bytes ? 1 : 0;
}

static struct buffer *find_buffer(const fftd_client *client, const void *address)
{
    struct mapping key = { .memory = (char *)address, .bytes = 1 };
    struct mapping **node = tfind(&key, &client->buffers, compare_ranges);
    return node ? CONTAINER_OF(*node, struct buffer, mapping) : NULL;
}

int buffer_locate(const fftd_client *client, const char *field, const void *start, uint64_t bytes,
                  struct buffer_place *place)
{
    *place = (struct buffer_place){ 0 };
    struct buffer *buffer = bytes > 0 ? find_buffer(client, start) : NULL;
    if (!buffer)
        return 0;
    uint64_t offset = (uint64_t)((const char *)start - buffer->mapping.memory);
    if (buffer->freed)
        return fault_set(error_latest(), FAULT_INVALID, "%s: is in memory that was freed", field);
    if (offset + bytes > buffer->bytes)
        return fault_set(error_latest(), FAULT_INVALID,
                         "%s: %" PRIu64 " bytes at offset %" PRIu64
                         " run past the end of a buffer of %zu",
                         field, bytes, offset, buffer->bytes);
    *place = (struct buffer_place){ .buffer = &buffer->handle, .offset = offset };
    return 0;
}

static void write_buffer(const struct request *request, struct writer *writer)
{
    writer_u64(writer, "handle", request->held[HELD_SUBJECT]->number);
}

static void destroy_buffer(struct handle *handle)
{
    struct buffer *buffer = (struct buffer *)handle;
    tdelete(&buffer->mapping, &client_of(handle->pool)->buffers, compare_ranges);
    if (buffer->freed || !buffer->kept)
        munmap(buffer->mapping.memory, buffer->mapping.bytes);
    free(buffer);
}

static const struct handle_kind buffer_kind = {
    .create = { .op = "buffer",
                .size = sizeof(struct request),
                .sends_descriptor = true,
                .write = write_buffer },
    .is_pinned = true,
    .destroy = destroy_buffer,
};

static void discard(struct buffer *buffer)
{
    if (buffer->mapping.memory)
        munmap(buffer->mapping.memory, buffer->mapping.bytes);
    close_once(&buffer->handle.descriptor);
    free(buffer);
}

void buffers_discard_unfinished(fftd_client *client)
{
    for (struct buffer *buffer = LIST_FIRST(&client->unfinished_buffers), *next; buffer;
         buffer = next) {
        next = LIST_NEXT(buffer, link);
        discard(buffer);
    }
    LIST_INIT(&client->unfinished_buffers);
}

/* Filling is slow, so it runs without the lock. Returns 0 or an errno. */
static int fill(fftd_client *client, struct buffer *buffer)
{
    LIST_INSERT_HEAD(&client->unfinished_buffers, buffer, link);
    pthread_mutex_unlock(&client->pool.lock);
    int error =
        memfd_fill(buffer->handle.descriptor, buffer->mapping.memory, buffer->mapping.bytes);
    pthread_mutex_lock(&client->pool.lock);
    LIST_REMOVE(buffer, link);
    return error;
}

/* NULL on failure. */
static struct buffer *map_buffer(fftd_client *client, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (memfd_check_size(bytes, error_latest()))
        return NULL;
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        fault_no_memory(error_latest());
        return NULL;
    }
    *buffer = (struct buffer){ .handle.kind = &buffer_kind,
                               .bytes = bytes,
                               .mapping.bytes = round_up(bytes, page) };
    buffer->mapping.memory = memfd_map("fftd", buffer->mapping.bytes, &buffer->handle.descriptor);
    int error = buffer->mapping.memory ? fill(client, buffer) : errno;
    if (!error)
        return buffer;
    errno = error;
    error_from_errno("make shared memory");
    discard(buffer);
    return NULL;
}

int fftd_alloc(fftd_client *client, size_t bytes, void **memory)
{
    if (!memory)
        return error_null("memory");
    *memory = NULL;
    int code = client_enter(client);
    if (code)
        return code;
    struct buffer *buffer = map_buffer(client, bytes);
    if (!buffer)
        code = error_latest()->code;
    else if (client->pool.address.is_tcp) /* a daemon on another host cannot map it */
        code = handle_register(&client->pool, &buffer->handle);
    else
        code = client_create_handle(client, &buffer->handle);
    if (buffer && !code) {
        if (tsearch(&buffer->mapping, &client->buffers, compare_ranges)) {
            *memory = buffer->mapping.memory;
        } else {
            handle_release(&buffer->handle);
            code = fault_no_memory(error_latest());
        }
    }
    client_leave(client);
    return code;
}

static struct buffer *find_allocation(const fftd_client *client, const void *memory)
{
    struct buffer *buffer = find_buffer(client, memory);
    if (buffer && buffer->mapping.memory == memory && !buffer->freed)
        return buffer;
    fault_set(error_latest(), FAULT_INVALID,
              "memory: is not from this client's fftd_alloc(), or was freed already");
    return NULL;
}

int fftd_free(fftd_client *client, void *memory)
{
    if (!memory)
        return 0;
    int code = client_enter(client);
    if (code)
        return code;
    struct buffer *buffer = find_allocation(client, memory);
    if (buffer) {
        buffer->freed = true;
        handle_release(&buffer->handle);
    }
    client_leave(client);
    return buffer ? 0 : FAULT_INVALID;
}

int fftd_keep(fftd_client *client, void *memory)
{
    int code = client_enter(client);
    if (code)
        return code;
    struct buffer *buffer = find_allocation(client, memory);
    if (buffer)
        buffer->kept = true;
    client_leave(client);
    return buffer ? 0 : FAULT_INVALID;
}
