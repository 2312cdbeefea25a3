#include "client/library/calls/device_array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/library/calls/array.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"

static void write_memory(const struct request *request, struct writer *writer)
{
    const struct device_memory *memory = (const struct device_memory *)request->held[HELD_SUBJECT];
    writer_u64(writer, "handle", memory->handle.number);
    writer_text(writer, "dtype", dtype_names[memory->dtype]);
    writer_u64s(writer, "shape", memory->shape, memory->rank);
}

/* It has views only when the client is being closed. */
static void destroy_memory(struct handle *handle)
{
    struct device_memory *memory = (struct device_memory *)handle;
    for (fftd_device_array *view = LIST_FIRST(&memory->views), *next; view; view = next) {
        next = LIST_NEXT(view, link);
        free(view);
    }
    memory->client->arrays_freed += memory->is_destroyed;
    free(memory);
}

static const struct handle_kind memory_kind = {
    .create = { .op = "device_array", .size = sizeof(struct request), .write = write_memory },
    .is_home_only = true,
    .is_on_device = true,
    .destroy = destroy_memory,
};

static bool is_whole(const fftd_device_array *array)
{
    const struct device_memory *memory = array->memory;
    return !array->is_strided && array->offset == 0 && array->rank == memory->rank &&
           memcmp(array->shape, memory->shape, sizeof array->shape) == 0;
}

void device_array_write(const fftd_device_array *array, const char *key, struct writer *writer)
{
    writer_begin_map(writer, key);
    writer_u64(writer, "array", array->memory->handle.number);
    if (!is_whole(array))
        writer_u64s(writer, "shape", array->shape, array->rank);
    if (array->offset)
        writer_i64(writer, "offset", array->offset);
    if (array->is_strided) {
        writer_begin_array(writer, "strides");
        for (uint32_t dim = 0; dim < array->rank; dim++)
            writer_i64(writer, NULL, array->strides[dim]);
        writer_end(writer);
    }
    writer_end(writer);
}

/* A view in C order that belongs to no memory yet. NULL on failure. */
static fftd_device_array *make_view(uint32_t dtype, uint32_t rank, const uint64_t *shape)
{
    uint64_t bytes = 0;
    if (!shape) {
        error_null("shape");
        return NULL;
    }
    if (array_measure(dtype, rank, FFTD_MAX_RANK, shape, &bytes))
        return NULL;
    fftd_device_array *view = malloc(sizeof *view);
    if (!view) {
        fault_no_memory(error_latest());
        return NULL;
    }
    *view = (fftd_device_array){ .bytes = bytes, .rank = rank };
    memcpy(view->shape, shape, rank * sizeof *shape);
    return view;
}

static void attach(fftd_device_array *view, struct device_memory *memory)
{
    view->memory = memory;
    LIST_INSERT_HEAD(&memory->views, view, link);
}

static int create_memory(fftd_client *client, uint32_t dtype, fftd_device_array *whole)
{
    struct device_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return fault_no_memory(error_latest());
    *memory = (struct device_memory){ .handle = { .kind = &memory_kind, .descriptor = -1 },
                                      .client = client,
                                      .dtype = dtype,
                                      .rank = whole->rank,
                                      .elements = whole->bytes / dtype_bytes(dtype) };
    memcpy(memory->shape, whole->shape, sizeof memory->shape);
    int code = client_create_handle(client, &memory->handle);
    if (!code)
        attach(whole, memory);
    else if (code == FAULT_INVALID &&
             !(pool_first_open(&client->pool)->features & FEATURE_DEVICE_ARRAYS))
        fault_set(error_latest(), code, "the daemon at %s has no device arrays: upgrade it",
                  client->pool.address.text);
    return code;
}

struct tally {
    const fftd_client *client;
    uint64_t freed;
};

static bool has_freed_more(const void *argument)
{
    const struct tally *before = argument;
    return before->client->arrays_freed != before->freed;
}

/* A program that does not wait for its jobs cannot know when the arrays that it has destroyed leave
 * its quota, so they must not cost it a new one. */
static int create_within_quota(fftd_client *client, uint32_t dtype, fftd_device_array *whole)
{
    for (;;) {
        struct tally before = { .client = client, .freed = client->arrays_freed };
        int code = create_memory(client, dtype, whole);
        if (code != FAULT_LIMIT || client->arrays_destroyed == before.freed)
            return code;
        loop_wait(&client->pool, has_freed_more, &before, CLOCK_NEVER);
    }
}

int fftd_device_create(fftd_client *client, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                       fftd_device_array **array)
{
    if (!array)
        return error_null("array");
    *array = NULL;
    fftd_device_array *made = make_view(dtype, rank, shape);
    int code = made ? client_enter(client) : error_latest()->code;
    if (made && !code) {
        code = create_within_quota(client, dtype, made);
        client_leave(client);
    }
    if (code)
        free(made);
    else
        *array = made;
    return code;
}

/* Whether all its elements lie among the first `elements`. */
static bool lies_within(const fftd_device_array *view, uint64_t elements)
{
    if (view->offset < 0 || (uint64_t)view->offset > elements)
        return false;
    if (view->bytes == 0)
        return true;
    int64_t lowest = view->offset, highest = view->offset;
    for (uint32_t dim = 0; dim < view->rank; dim++) {
        int64_t reach, *end = view->strides[dim] < 0 ? &lowest : &highest;
        if (__builtin_mul_overflow(view->strides[dim], view->shape[dim] - 1, &reach) ||
            __builtin_add_overflow(*end, reach, end))
            return false;
    }
    return lowest >= 0 && (uint64_t)highest < elements;
}

static int place_view(fftd_device_array *view, const fftd_device_array *base, int64_t offset,
                      const int64_t *strides)
{
    uint64_t packed = 1;
    for (uint32_t dim = view->rank; dim-- > 0; packed *= view->shape[dim]) {
        view->strides[dim] = strides && view->shape[dim] > 1 ? strides[dim] : (int64_t)packed;
        view->is_strided |= view->strides[dim] != (int64_t)packed;
    }
    if (__builtin_add_overflow(base->offset, offset, &view->offset) ||
        !lies_within(view, base->memory->elements))
        return fault_set(error_latest(), FAULT_INVALID,
                         "offset, shape and strides: reach outside the array's %" PRIu64
                         " elements",
                         base->memory->elements);
    return 0;
}

int fftd_device_view(const fftd_device_array *array, int64_t offset, uint32_t rank,
                     const uint64_t *shape, const int64_t *strides, fftd_device_array **view)
{
    if (!view)
        return error_null("view");
    *view = NULL;
    if (!array)
        return error_null("array");
    struct device_memory *memory = array->memory;
    fftd_device_array *made = make_view(memory->dtype, rank, shape);
    if (!made || place_view(made, array, offset, strides) || client_enter(memory->client)) {
        free(made);
        return error_latest()->code;
    }
    memory->handle.references++;
    attach(made, memory);
    client_leave_holding(memory->client);
    *view = made;
    return 0;
}

void fftd_device_destroy(fftd_device_array *array)
{
    if (!array || client_enter(array->memory->client))
        return;
    struct device_memory *memory = array->memory;
    fftd_client *client = memory->client;
    LIST_REMOVE(array, link);
    free(array);
    bool was_last = memory->is_destroyed = LIST_EMPTY(&memory->views);
    client->arrays_destroyed += was_last;
    struct tally before = { .client = client, .freed = client->arrays_freed };
    handle_release(&memory->handle);
    if (!was_last) {
        client_leave_holding(client);
        return;
    }
    /* The jobs that seem to keep it may have been answered already. */
    loop_wait(&client->pool, has_freed_more, &before, clock_ns());
    client_leave(client);
}
