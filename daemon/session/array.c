#include "daemon/session/array.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/common/macros.h"

static void release(struct array *array)
{
    if (!array || --array->references > 0)
        return;
    resident_destroy(array->engine, array->resident);
    block_release(array->block);
    account_refund(array->account, RESOURCE_BUFFERS, 1);
    free(array);
}

static void release_handle(struct handle *handle)
{
    release(CONTAINER_OF(handle, struct array, handle));
}

static const struct handle_kind array_kind = { "array", release_handle };

static void on_received(struct task *task)
{
    CONTAINER_OF(task, struct array, task)->handle.is_ready = true;
    session_reply(task->session, &(struct reply){ .id = task->id });
    task_close(task);
}

static void abort_upload(struct task *task, const struct fault *reason)
{
    session_refuse(task->session, &task->id, reason);
    task_close(task);
    handle_free(task->session, &CONTAINER_OF(task, struct array, task)->handle);
}

static const struct task_kind upload_kind = { .start = on_received, .abort = abort_upload };

static int make_room(struct array *array, const struct request *request, struct fault *fault)
{
    uint64_t bytes;
    if (array->rank > COUNT_OF(array->shape))
        return fault_set(fault, FAULT_INVALID, "shape: has %u entries; it takes 1 to %zu",
                         array->rank, COUNT_OF(array->shape));
    if (spec_array_bytes("shape", array->dtype, array->shape, array->rank, &bytes, fault))
        return fault->code;
    if (bytes == 0)
        return fault_set(fault, FAULT_INVALID, "shape: takes integers of 1 or more");
    if (task_check_samples(bytes, request->bytes, request->more, fault) ||
        staging_take(&request->session->service->staging, array->account, RESOURCE_PINNED_BYTES,
                     bytes, &array->block, fault))
        return fault->code;
    array->resident = resident_create(array->block->memory, bytes);
    return array->resident ? 0 : fault_no_memory(fault);
}

int array_serve(struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    struct array *array =
        account_allocate(session->account, RESOURCE_BUFFERS, sizeof *array, fault);
    if (!array)
        return fault->code;
    array->references = 1;
    array->engine = session->service->engine;
    array->account = session->account;
    array->dtype = request->dtype;
    array->rank = request->rank;
    memcpy(array->shape, request->shape, sizeof array->shape);
    if (make_room(array, request, fault) ||
        handle_add(&array->handle, &array_kind, request, fault)) {
        release(array);
        return fault->code;
    }
    if (task_open(&array->task, &upload_kind, session, request->id, fault)) {
        handle_free(session, &array->handle);
        return fault->code;
    }
    task_expect(&array->task, array->block, array->block->memory, array->block->bytes);
    request->receiver = &array->task;
    return 0;
}

/* What a spec needs in one role. */
struct wanted {
    uint32_t dtype, rank; /* rank 0: none */
    uint64_t shape[SPEC_MAX_AXES + 1];
    const char *description;
};

static bool is_needed(const struct spec *spec, enum resident_role role)
{
    return role == RESIDENT_FILTER   ? spec->filter_rank > 0
           : role == RESIDENT_WINDOW ? spec->window == WINDOW_OWN
                                     : spec->tunings > 0;
}

static struct wanted wanted_by(const struct spec *spec, enum resident_role role)
{
    if (role == RESIDENT_TUNING)
        return (struct wanted){ DTYPE_F64, 1, { spec->tunings }, "the spec's tunings" };
    if (role == RESIDENT_FILTER) {
        struct wanted filter = { .dtype = spec->filter_dtype,
                                 .rank = spec->filter_rank,
                                 .description = "the spec's filter_shape" };
        memcpy(filter.shape, spec->filter_shape, sizeof filter.shape);
        return filter;
    }
    struct wanted window = {
        .dtype = dtype_of(false, dtype_is_double(spec->dtype)),
        .rank = spec->axis_count,
        .description = spec->overlap_add
                           ? "the spec's lengths"
                           : "that of a frame with its taps, or of the transformed axes"
    };
    for (uint32_t i = 0; i < window.rank; i++)
        window.shape[i] = geometry_window_size(spec, i);
    return window;
}

/* NULL on failure. */
static struct array *find(const struct request *request, const struct spec *spec,
                          enum resident_role role, struct fault *fault)
{
    const char *key = resident_key(role);
    if (!is_needed(spec, role)) {
        fault_set(fault, FAULT_INVALID, "%s: the spec takes none", key);
        return NULL;
    }
    struct handle *handle =
        handle_find(request->session, &array_kind, key, request->arrays.handles[role], fault);
    if (!handle)
        return NULL;
    struct array *array = CONTAINER_OF(handle, struct array, handle);
    const struct wanted wanted = wanted_by(spec, role);
    if (array->dtype != wanted.dtype)
        fault_set(fault, FAULT_INVALID, "%s: the array is of %s, and the spec needs %s", key,
                  dtype_names[array->dtype], dtype_names[wanted.dtype]);
    else if (array->rank != wanted.rank ||
             memcmp(array->shape, wanted.shape, wanted.rank * sizeof *wanted.shape) != 0)
        fault_set(fault, FAULT_INVALID, "%s: the array's shape must be %s", key,
                  wanted.description);
    else
        return array;
    return NULL;
}

int arrays_replace(struct arrays *arrays, const struct request *request, const struct spec *spec,
                   struct fault *fault)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        if (!arrays_name(&request->arrays, role))
            continue;
        struct array *array = find(request, spec, role, fault);
        if (!array)
            return fault->code;
        array->references++;
        release(arrays->of[role]);
        arrays->of[role] = array;
    }
    return 0;
}

int arrays_open(struct arrays *arrays, const struct request *request, const struct spec *spec,
                struct fault *fault)
{
    if (arrays_replace(arrays, request, spec, fault))
        return fault->code;
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        bool is_on_device =
            role == RESIDENT_FILTER && request->views && request->views->filter.is_given;
        if (is_needed(spec, role) && !arrays->of[role] && !is_on_device)
            return fault_set(fault, FAULT_INVALID, "%s: the spec needs one", resident_key(role));
    }
    return 0;
}

struct arrays arrays_hold(const struct arrays *arrays)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (arrays->of[role])
            arrays->of[role]->references++;
    return *arrays;
}

static struct resident *resident_of(const struct array *array)
{
    return array ? array->resident : NULL;
}

void arrays_lend(const struct arrays *arrays, struct operands *operands)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        operands->residents[role] = resident_of(arrays->of[role]);
}

int arrays_await(const struct arrays *arrays, struct block_waiter *waiter, struct fault *fault)
{
    const struct block *blocks[RESIDENT_ROLES];
    unsigned count = 0;
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        if (arrays->of[role])
            blocks[count++] = arrays->of[role]->block;
    return count ? blocks_await(blocks, count, waiter, fault) : 0;
}

void arrays_release(struct arrays *arrays)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        release(arrays->of[role]);
    *arrays = (struct arrays){ 0 };
}
