#include "daemon/session/device_array.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/session/planning.h"
#include "protocol/common/macros.h"

struct device_array {
    struct handle handle;
    uint64_t references;
    struct engine *engine;
    struct account *account;
    uint64_t charged_bytes;
    struct device_memory *memory;
    struct view whole;
    uint32_t place; /* in the uses of the job that opened it last */

    struct fault failure; /* as the answered jobs have left it */
    /* Refused jobs that would have written it, and whose turn has not come. Only the first and the
     * last are known, so it counts as failed for every job between them. */
    uint64_t first_refused, last_refused;
    struct fault refusal;
};

static void release(struct device_array *array)
{
    if (--array->references > 0)
        return;
    device_memory_destroy(array->engine, array->memory);
    if (array->charged_bytes)
        account_refund(array->account, RESOURCE_DEVICE_BYTES, array->charged_bytes);
    account_refund(array->account, RESOURCE_BUFFERS, 1);
    free(array);
}

static void release_handle(struct handle *handle)
{
    release(CONTAINER_OF(handle, struct device_array, handle));
}

static const struct handle_kind device_array_kind = { "device array", release_handle };

int device_check_dtype(const char *key, uint32_t dtype, struct fault *fault)
{
    if (!dtype_is_packed(dtype))
        return 0;
    return fault_set(
        fault, FAULT_INVALID,
        "%s: %s is packed, and device arrays and expressions need parts of whole bytes", key,
        dtype_names[dtype]);
}

static int make_memory(struct device_array *array, struct session *session, struct fault *fault)
{
    const struct view *whole = &array->whole;
    uint64_t bytes;
    if (device_check_dtype("dtype", whole->dtype, fault) ||
        spec_array_bytes("shape", whole->dtype, whole->shape, whole->rank, &bytes, fault) ||
        account_charge(array->account, RESOURCE_DEVICE_BYTES, device_memory_bytes_for(bytes),
                       fault))
        return fault->code;
    array->charged_bytes = device_memory_bytes_for(bytes);
    if (ordering_open(&session->ordering, array->engine, fault))
        return fault->code;
    array->memory = device_memory_create(array->engine, session->ordering.worker, bytes, fault);
    return array->memory ? 0 : fault->code;
}

int device_array_serve(struct request *request, struct fault *fault)
{
    struct session *session = request->session;
    struct device_array *array =
        account_allocate(session->account, RESOURCE_BUFFERS, sizeof *array, fault);
    if (!array)
        return fault->code;
    array->references = 1;
    array->engine = session->service->engine;
    array->account = session->account;
    array->whole = (struct view){ .dtype = request->dtype, .rank = request->rank };
    memcpy(array->whole.shape, request->shape, sizeof request->shape);
    view_set_dense_strides(&array->whole);
    struct prepared *clearing = NULL;
    if (make_memory(array, session, fault) ||
        !(clearing = engine_prepare_clearing(array->engine, array->memory, fault)) ||
        handle_add(&array->handle, &device_array_kind, request, fault)) {
        prepared_release(clearing);
        release(array);
        return fault->code;
    }
    return planning_run(request, &array->handle, clearing, session->ordering.worker, fault);
}

static int resolve(const struct device_array *array, const struct view_request *given,
                   struct view *view, struct fault *fault)
{
    *view = given->view.rank ? given->view : array->whole;
    view->dtype = array->whole.dtype;
    if (!given->view.rank && (given->stride_count || given->view.offset))
        return fault_set(fault, FAULT_INVALID, "shape: missing");
    if (given->stride_count && given->stride_count != view->rank)
        return fault_set(fault, FAULT_INVALID, "strides: has %u entries, and shape %u",
                         given->stride_count, view->rank);
    if (!given->stride_count)
        view_set_dense_strides(view);
    if (view_check(view, view_elements(&array->whole), fault))
        return fault->code;
    /* Nothing bounds these in an empty view. */
    if (view_elements(view) == 0) {
        view->offset = 0;
        memset(view->strides, 0, sizeof view->strides);
    }
    return 0;
}

/* NULL when out of memory. */
static struct use *use_of(struct uses *uses, struct device_array *array)
{
    if (array->place < uses->count && uses->list[array->place].array == array)
        return &uses->list[array->place];
    if (uses->count == uses->capacity) {
        uint32_t capacity = 2 * uses->capacity + 4;
        struct use *list = realloc(uses->list, capacity * sizeof *list);
        if (!list)
            return NULL;
        *uses = (struct uses){ list, uses->count, capacity };
    }
    array->references++;
    array->place = uses->count++;
    uses->list[array->place] = (struct use){ .array = array };
    return &uses->list[array->place];
}

int uses_open(struct uses *uses, struct session *session, const char *key,
              const struct view_request *given, bool is_output, struct device_view *found,
              struct fault *fault)
{
    *found = (struct device_view){ 0 };
    if (!given->is_given)
        return 0;
    struct handle *handle = handle_find(session, &device_array_kind, key, given->array, fault);
    if (!handle)
        return fault->code;
    struct device_array *array = CONTAINER_OF(handle, struct device_array, handle);
    if (resolve(array, given, &found->view, fault))
        return fault_set(fault, fault->code, "%s: %s", key, fault->message);
    if (is_output && !view_is_distinct(&found->view))
        return fault_set(fault, FAULT_INVALID, "%s: its strides may give an element twice", key);
    struct use *use = use_of(uses, array);
    if (!use)
        return fault_no_memory(fault);
    found->memory = array->memory;
    if (is_output && view_elements(&found->view) == view_elements(&array->whole))
        use->kinds |= USE_OVERWRITES;
    if (is_output || !(use->kinds & USE_OVERWRITES))
        use->kinds |= is_output ? USE_WRITES : USE_READS;
    return 0;
}

void uses_release(struct uses *uses)
{
    for (uint32_t i = 0; i < uses->count; i++)
        release(uses->list[i].array);
    free(uses->list);
    *uses = (struct uses){ 0 };
}

static void fail(struct device_array *array, const struct fault *cause)
{
    if (!array->failure.code)
        array->failure = *cause;
}

const struct fault *uses_find_failure(const struct uses *uses, uint64_t number)
{
    const struct fault *found = NULL;
    for (uint32_t i = 0; i < uses->count; i++) {
        struct device_array *array = uses->list[i].array;
        if (array->refusal.code && array->first_refused < number)
            fail(array, &array->refusal);
        if (array->last_refused < number)
            array->refusal.code = 0;
        if (!found && array->failure.code && uses->list[i].kinds & USE_READS)
            found = &array->failure;
    }
    return found;
}

void uses_settle(const struct uses *uses, const struct fault *fault)
{
    for (uint32_t i = 0; i < uses->count; i++) {
        const struct use *use = &uses->list[i];
        if (use->kinds & USE_OVERWRITES)
            use->array->failure.code = 0;
        if (fault && use->kinds & USE_WRITES)
            fail(use->array, fault);
    }
}

void device_array_refused(const struct session *session, uint64_t handle, uint64_t number,
                          const struct fault *fault)
{
    struct fault unknown;
    struct handle *found = handle_find(session, &device_array_kind, "", handle, &unknown);
    if (!found)
        return;
    struct device_array *array = CONTAINER_OF(found, struct device_array, handle);
    array->last_refused = number;
    if (array->refusal.code)
        return;
    array->first_refused = number;
    array->refusal = *fault;
}
