#include "client/library/calls/device_array.h"

#include <stdlib.h>
#include <string.h>

#include "client/library/calls/array.h"
#include "client/library/error.h"
#include "protocol/common/clock.h"

static void write_memory(const struct request *request, struct writer *writer)
{
    const struct device_memory *memory = (const struct device_memory *)request->held[HELD_SUBJECT];
    writer_u64(writer, "handle", memory->handle.number);
    writer_text(writer, "dtype", dtype_names[memory->whole.dtype]);
    writer_u64s(writer, "shape", memory->whole.shape, memory->whole.rank);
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

/* Over TCP an orderly close looks like a client that still reads, so the daemon would go on with an
 * abandoned loop and keep its arrays. */
static void on_present(struct request *request)
{
    connection_reset_on_close(request->connection);
}

static const struct handle_kind memory_kind = {
    .create = { .op = "device_array", .size = sizeof(struct request), .write = write_memory },
    .is_home_only = true,
    .is_on_device = true,
    .destroy = destroy_memory,
    .on_present = on_present,
};

void device_array_write(const fftd_device_array *array, const char *key, struct writer *writer)
{
    const struct view *view = &array->view;
    writer_begin_map(writer, key);
    writer_u64(writer, "array", array->memory->handle.number);
    if (!array->is_whole)
        writer_u64s(writer, "shape", view->shape, view->rank);
    if (view->offset)
        writer_u64(writer, "offset", view->offset);
    if (!array->is_dense) {
        writer_begin_array(writer, "strides");
        for (uint32_t dim = 0; dim < view->rank; dim++)
            writer_i64(writer, NULL, view->strides[dim]);
        writer_end(writer);
    }
    writer_end(writer);
}

/* One in C order that belongs to no memory yet. NULL on failure. */
static fftd_device_array *make_array(uint32_t dtype, uint32_t rank, const uint64_t *shape)
{
    uint64_t bytes = 0;
    if (!shape) {
        error_null("shape");
        return NULL;
    }
    if (array_measure(dtype, rank, FFTD_MAX_RANK, shape, &bytes))
        return NULL;
    fftd_device_array *array = malloc(sizeof *array);
    if (!array) {
        fault_no_memory(error_latest());
        return NULL;
    }
    *array = (fftd_device_array){ .view = { .dtype = dtype, .rank = rank }, .bytes = bytes };
    memcpy(array->view.shape, shape, rank * sizeof *shape);
    view_set_dense_strides(&array->view);
    return array;
}

static void attach(fftd_device_array *array, struct device_memory *memory)
{
    const struct view *view = &array->view;
    array->memory = memory;
    array->is_dense = view_is_dense(view);
    array->is_whole = array->is_dense && view->offset == 0 &&
                      view_has_shape(view, memory->whole.shape, memory->whole.rank);
    LIST_INSERT_HEAD(&memory->views, array, link);
}

static int create_memory(fftd_client *client, fftd_device_array *whole)
{
    struct device_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return fault_no_memory(error_latest());
    *memory = (struct device_memory){ .handle = { .kind = &memory_kind, .descriptor = -1 },
                                      .client = client,
                                      .whole = whole->view };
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
static int create_within_quota(fftd_client *client, fftd_device_array *whole)
{
    for (;;) {
        struct tally before = { .client = client, .freed = client->arrays_freed };
        int code = create_memory(client, whole);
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
    fftd_device_array *made = make_array(dtype, rank, shape);
    int code = made ? client_enter(client) : error_latest()->code;
    if (made && !code) {
        code = create_within_quota(client, made);
        client_leave(client);
    }
    if (code)
        free(made);
    else
        *array = made;
    return code;
}

static int place_view(struct view *view, const fftd_device_array *base, int64_t offset,
                      const int64_t *strides)
{
    view->offset = base->view.offset + (uint64_t)offset; /* below 0 it wraps, to beyond any array */
    if (strides)
        memcpy(view->strides, strides, view->rank * sizeof *strides);
    return view_check(view, view_elements(&base->memory->whole), error_latest());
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
    fftd_device_array *made = make_array(memory->whole.dtype, rank, shape);
    if (!made || place_view(&made->view, array, offset, strides) || client_enter(memory->client)) {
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
