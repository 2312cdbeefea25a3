/* Copies between the host and a device array. */
#include "client/library/calls/device_job.h"
#include "client/library/error.h"

/* Enters the client unless it fails. `*job` is NULL if that could then not be made. */
static int enter_with_copy(fftd_client *client, const struct fftd_job *order, struct job **job)
{
    struct handle *handles[DRAFT_JOB_HANDLES];
    struct draft draft;
    draft_begin(&draft, client, handles);
    int code = draft_job(&draft, order);
    if (!code)
        code = client_enter(client);
    if (!code) {
        uint64_t bytes = (order->device_input ? order->device_input : order->device_output)->bytes;
        *job = device_job_create(DEVICE_COPY, &draft, order,
                                 (struct layout){ .input_bytes = bytes, .output_bytes = bytes });
    }
    draft_release(&draft);
    return code;
}

int fftd_submit_copy(fftd_client *client, const struct fftd_job *job, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!client)
        return error_null("client");
    struct fftd_job order;
    if (job_read_order(&order, job))
        return FAULT_INVALID;
    if (!order.device_input == !order.device_output)
        return fault_set(error_latest(), FAULT_INVALID,
                         "device_input and device_output: a copy takes exactly one; between two "
                         "device arrays use the expression \"a\"");
    if (order.rows || order.filter || order.device_filter || order.tuning)
        return fault_set(error_latest(), FAULT_INVALID, "%s: a copy takes none",
                         order.rows     ? "rows"
                         : order.tuning ? "tuning"
                                        : "filter");
    struct job *made = NULL;
    int code = enter_with_copy(client, &order, &made);
    return code ? code : job_submit_and_leave(client, made, &order, id);
}

static int copy_and_wait(const fftd_device_array *array, const struct fftd_job *order)
{
    if (!array)
        return error_null("array");
    if (!order->input && !order->output && array->bytes > 0)
        return error_null("samples");
    fftd_client *client = array->memory->client;
    struct job *job = NULL;
    int code = enter_with_copy(client, order, &job);
    if (code)
        return code;
    code = job ? loop_call(&job->request) : error_latest()->code;
    if (job)
        dispatch_destroy(&job->request);
    client_leave(client);
    return code;
}

int fftd_device_write(const fftd_device_array *array, const void *samples)
{
    return copy_and_wait(array, &(struct fftd_job){ .input = samples, .device_output = array });
}

int fftd_device_read(const fftd_device_array *array, void *samples)
{
    return copy_and_wait(array, &(struct fftd_job){ .device_input = array, .output = samples });
}
