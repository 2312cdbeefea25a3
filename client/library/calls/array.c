#include "client/library/calls/array.h"

#include <stdlib.h>
#include <string.h>

#include "client/library/error.h"

static void write_array(const struct request *request, struct writer *writer)
{
    const fftd_array *array = (const fftd_array *)request->held[HELD_SUBJECT];
    writer_u64(writer, "handle", array->handle.number);
    writer_text(writer, "dtype", dtype_names[array->dtype]);
    writer_u64s(writer, "shape", array->shape, array->rank);
}

static void attach_samples(struct request *request)
{
    const fftd_array *array = (const fftd_array *)request->held[HELD_SUBJECT];
    request->input = array->samples;
    request->input_bytes = array->bytes;
}

static const struct handle_kind array_kind = {
    .create = { .op = "array", .size = sizeof(struct request), .write = write_array },
    .is_pinned = true,
    .destroy = handle_free_memory,
    .prepare = attach_samples,
};

int array_measure(uint32_t dtype, uint32_t rank, uint32_t most_rank, const uint64_t *shape,
                  uint64_t *bytes)
{
    struct fault *fault = error_latest();
    if (dtype < 1 || dtype >= DTYPE_COUNT)
        return fault_set(fault, FAULT_INVALID, "dtype: %u is outside 1 to %d", dtype,
                         DTYPE_COUNT - 1);
    if (rank < 1 || rank > most_rank)
        return fault_set(fault, FAULT_INVALID, "rank: %u is outside 1 to %u", rank, most_rank);
    return spec_array_bytes("shape", dtype, shape, rank, bytes, fault);
}

int fftd_array_create(fftd_client *client, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                      const void *samples, fftd_array **array)
{
    if (!array)
        return error_null("array");
    *array = NULL;
    if (!shape || !samples)
        return error_null(shape ? "samples" : "shape");
    uint64_t bytes = 0;
    if (array_measure(dtype, rank, ARRAY_MAX_RANK, shape, &bytes))
        return error_latest()->code;
    if (bytes == 0)
        return fault_set(error_latest(), FAULT_INVALID, "shape: the array is empty");
    fftd_array *made = malloc(sizeof *made + bytes);
    if (!made)
        return fault_no_memory(error_latest());
    *made = (fftd_array){ .handle = { .kind = &array_kind, .descriptor = -1 },
                          .client = client,
                          .dtype = dtype,
                          .rank = rank,
                          .bytes = bytes };
    memcpy(made->shape, shape, rank * sizeof *shape);
    memcpy(made->samples, samples, bytes);
    int code = client_open_handle(client, &made->handle);
    *array = code ? NULL : made;
    return code;
}

void fftd_array_destroy(fftd_array *array)
{
    if (array)
        client_close_handle(array->client, &array->handle);
}

static int check_owner(const fftd_array *array, const char *field, const fftd_client *client)
{
    return array ? client_check_owner(client, array->client, field) : 0;
}

int arrays_check(struct arrays arrays, const fftd_client *client)
{
    int code = check_owner(arrays.filter, "filter", client);
    return code ? code : check_owner(arrays.window, "weights", client);
}

void arrays_keep_alive(struct arrays arrays, struct handle *user)
{
    user->uses[0] = (struct handle *)arrays.filter;
    user->uses[1] = (struct handle *)arrays.window;
}

void arrays_hold(struct arrays arrays, struct request *request)
{
    if (arrays.filter)
        dispatch_hold(request, HELD_FILTER, &arrays.filter->handle);
    if (arrays.window)
        dispatch_hold(request, HELD_WINDOW, &arrays.window->handle);
}

void arrays_write(const struct request *request, struct writer *writer)
{
    if (request->held[HELD_FILTER])
        writer_u64(writer, "filter", request->held[HELD_FILTER]->number);
    if (request->held[HELD_WINDOW])
        writer_u64(writer, "window", request->held[HELD_WINDOW]->number);
}
