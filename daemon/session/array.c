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

struct wanted {
    const char *key, *description;
    bool is_given;
    uint64_t number;
    uint32_t dtype, rank; /* rank 0: none */
    const uint64_t *shape;
};

static int find(const struct request *request, const struct wanted *wanted, struct array **result,
                struct fault *fault)
{
    if (wanted->is_given != (wanted->rank > 0))
        return fault_set(fault, FAULT_INVALID, "%s: the spec %s", wanted->key,
                         wanted->is_given ? "takes none" : "needs one");
    if (!wanted->is_given)
        return 0;
    struct handle *handle =
        handle_find(request->session, &array_kind, wanted->key, wanted->number, fault);
    if (!handle)
        return fault->code;
    struct array *array = CONTAINER_OF(handle, struct array, handle);
    if (array->dtype != wanted->dtype)
        return fault_set(fault, FAULT_INVALID, "%s: the array is of %s, and the spec needs %s",
                         wanted->key, dtype_names[array->dtype], dtype_names[wanted->dtype]);
    if (array->rank != wanted->rank ||
        memcmp(array->shape, wanted->shape, wanted->rank * sizeof *wanted->shape) != 0)
        return fault_set(fault, FAULT_INVALID, "%s: the array's shape must be %s", wanted->key,
                         wanted->description);
    array->references++;
    *result = array;
    return 0;
}

int arrays_open(struct arrays *arrays, const struct request *request, const struct spec *spec,
                struct fault *fault)
{
    if (!request->has_filter && !request->has_window && !spec->filter_rank &&
        spec->window != WINDOW_OWN)
        return 0;
    uint64_t taken[SPEC_MAX_AXES];
    uint32_t window_rank = spec->window == WINDOW_OWN ? spec->axis_count : 0;
    for (uint32_t i = 0; i < window_rank; i++)
        taken[i] = geometry_taken(spec, i);
    const struct wanted filter = {
        "filter",           "the spec's filter_shape", request->has_filter, request->filter,
        spec->filter_dtype, spec->filter_rank,         spec->filter_shape
    };
    const struct wanted window = { "window",
                                   "that of a frame with its taps, or of the transformed axes",
                                   request->has_window,
                                   request->window,
                                   dtype_of(false, dtype_is_double(spec->dtype)),
                                   window_rank,
                                   taken };
    bool is_on_device = request->views && request->views->filter.is_given;
    if (!is_on_device && find(request, &filter, &arrays->filter, fault))
        return fault->code;
    return find(request, &window, &arrays->window, fault);
}

struct arrays arrays_hold(const struct arrays *arrays)
{
    if (arrays->filter)
        arrays->filter->references++;
    if (arrays->window)
        arrays->window->references++;
    return *arrays;
}

void arrays_lend(const struct arrays *arrays, struct operands *operands)
{
    operands->filter = arrays->filter ? arrays->filter->resident : NULL;
    operands->window = arrays->window ? arrays->window->resident : NULL;
}

void arrays_release(struct arrays *arrays)
{
    release(arrays->filter);
    release(arrays->window);
    *arrays = (struct arrays){ 0 };
}
