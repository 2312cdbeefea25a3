/* fftd_submit(): a job of a plan, with each operand on the host or on the device. */
#include "client/library/calls/device_job.h"
#include "client/library/calls/plan.h"
#include "client/library/error.h"

static struct job *create_on_device(const struct draft *draft, const struct spec *spec,
                                    const struct layout *layout, struct arrays arrays,
                                    const struct fftd_job *order)
{
    if (arrays_check(arrays, draft->client) ||
        (order->input && order->output &&
         spec_check_overlap(spec, layout, (uintptr_t)order->input, (uintptr_t)order->output,
                            error_latest())))
        return NULL;
    struct job *job = device_job_create(DEVICE_RUN, draft, order, *layout);
    if (job)
        arrays_hold(arrays, &job->request);
    return job;
}

/* `draft` is NULL for a job that has no device array. */
static int submit_drafted(fftd_plan *plan, const struct spec *spec, const struct layout *layout,
                          const struct fftd_job *order, const struct draft *draft, uint64_t *id)
{
    fftd_client *client = plan->client;
    struct arrays arrays = plan->arrays;
    if (order->filter || order->device_filter)
        arrays.of[RESIDENT_FILTER] = (fftd_array *)order->filter;
    if (order->tuning)
        arrays.of[RESIDENT_TUNING] = (fftd_array *)order->tuning;
    if (client_enter(client))
        return error_latest()->code;
    struct job *job = draft ? create_on_device(draft, spec, layout, arrays, order)
                            : job_create(client, spec, layout, arrays, order->input, order->output);
    if (job)
        dispatch_hold(&job->request, HELD_SUBJECT, &plan->handle);
    return job_submit_and_leave(client, job, order, id);
}

static int submit(fftd_plan *plan, const struct spec *spec, const struct layout *layout,
                  const struct fftd_job *order, uint64_t *id)
{
    if (!order->device_input && !order->device_output && !order->device_filter)
        return submit_drafted(plan, spec, layout, order, NULL, id);
    struct handle *handles[DRAFT_JOB_HANDLES];
    struct draft draft;
    draft_begin(&draft, plan->client, handles);
    int code = draft_job(&draft, order);
    if (!code)
        code = submit_drafted(plan, spec, layout, order, &draft, id);
    draft_release(&draft);
    return code;
}

int fftd_submit(fftd_plan *plan, const struct fftd_job *job, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!plan)
        return error_null("plan");
    struct fftd_job order;
    if (job_read_order(&order, job))
        return FAULT_INVALID;
    if (!order.rows)
        return submit(plan, &plan->spec, &plan->layout, &order, id);
    struct spec spec = plan->spec;
    struct layout layout;
    int code = spec_set_rows(&spec, order.rows, &layout, error_latest());
    return code ? code : submit(plan, &spec, &layout, &order, id);
}
