#include "client/library/calls/array.h"

#include <stdlib.h>
#include <string.h>

#include "client/library/error.h"
#include "protocol/ring.h"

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
    return fftd_array_create_with(client, dtype, rank, shape, samples, 0, array);
}

int fftd_array_create_with(fftd_client *client, uint32_t dtype, uint32_t rank,
                           const uint64_t *shape, const void *samples, uint64_t flags,
                           fftd_array **array)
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
    int code = client_open_handle(client, &made->handle, flags);
    *array = code ? NULL : made;
    return code;
}

int fftd_array_ready(fftd_array *array, int timeout_ms)
{
    return array ? client_await_handle(array->client, &array->handle, timeout_ms)
                 : error_null("array");
}

void fftd_array_destroy(fftd_array *array)
{
    if (array)
        client_close_handle(array->client, &array->handle);
}

const char *array_field(enum resident_role role)
{
    return role == RESIDENT_WINDOW ? "weights" : resident_key(role);
}

int arrays_check(struct arrays arrays, const fftd_client *client)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (arrays.of[role] &&
            client_check_owner(client, arrays.of[role]->client, array_field(role)))
            return FAULT_INVALID;
    return 0;
}

void arrays_keep_alive(struct arrays arrays, struct handle *user)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        user->uses[role] = (struct handle *)arrays.of[role];
}

void arrays_hold(struct arrays arrays, struct request *request)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (arrays.of[role])
            dispatch_hold(request, HELD_ARRAYS + role, &arrays.of[role]->handle);
}

void arrays_write(const struct request *request, struct writer *writer)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (request->held[HELD_ARRAYS + role])
            writer_u64(writer, resident_key(role), request->held[HELD_ARRAYS + role]->number);
}

void arrays_write_entry(const struct request *request, struct ring_entry *entry)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        const struct handle *array = request->held[HELD_ARRAYS + role];
        if (!array)
            continue;
        entry->flags |= ring_residents[role].flag;
        memcpy((char *)entry + ring_residents[role].offset, &array->number, sizeof array->number);
    }
}
