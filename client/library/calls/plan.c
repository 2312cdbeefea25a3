#include "client/library/calls/plan.h"

#include <stdlib.h>

#include "client/library/calls/public_spec.h"
#include "client/library/error.h"

static const struct handle_kind plan_kind = {
    .create = { .op = "plan", .size = sizeof(struct request), .write = plan_write },
    .wants_ring = true,
    .destroy = handle_free_memory,
};

int fftd_plan_create(fftd_client *client, const struct fftd_spec *spec, fftd_plan **plan)
{
    if (!plan)
        return error_null("plan");
    *plan = NULL;
    fftd_plan draft = { .handle = { .kind = &plan_kind, .descriptor = -1 }, .client = client };
    if (public_spec_read(spec, &draft.spec, &draft.layout, &draft.arrays) ||
        arrays_check(draft.arrays, client))
        return error_latest()->code;
    arrays_keep_alive(draft.arrays, &draft.handle);
    fftd_plan *made = malloc(sizeof *made);
    if (!made)
        return fault_no_memory(error_latest());
    *made = draft;
    int code = client_open_handle(client, &made->handle, 0);
    *plan = code ? NULL : made;
    return code;
}

void fftd_plan_destroy(fftd_plan *plan)
{
    if (plan)
        client_close_handle(plan->client, &plan->handle);
}
