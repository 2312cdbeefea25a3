#include "client/library/plan.h"

#include <stdlib.h>

#include "client/library/client.h"
#include "client/library/error.h"
#include "client/library/public_spec.h"
#include "protocol/spec_codec.h"

static void write_plan(const struct request *request, struct writer *writer)
{
    const fftd_plan *plan = (const fftd_plan *)request->held[HELD_SUBJECT];
    writer_u64(writer, "handle", plan->handle.number);
    spec_encode(&plan->spec, writer);
}

static void destroy_plan(fftd_client *client, struct handle *handle)
{
    (void)client;
    free(handle);
}

static const struct handle_kind plan_kind = {
    .create = { .op = "plan", .size = sizeof(struct request), .write = write_plan },
    .destroy = destroy_plan,
};

int fftd_plan_create(fftd_client *client, const struct fftd_spec *spec, fftd_plan **plan)
{
    if (!plan)
        return error_null("plan");
    *plan = NULL;
    fftd_plan draft = { .handle = { .kind = &plan_kind, .descriptor = -1 }, .client = client };
    if (public_spec_read(spec, &draft.spec, &draft.layout, &draft.arrays) || client_enter(client))
        return error_latest()->code;
    int code;
    fftd_plan *made = malloc(sizeof *made);
    if (made) {
        *made = draft;
        code = handle_create(client, &made->handle);
    } else {
        code = fault_no_memory(error_latest());
    }
    client_leave(client);
    *plan = code ? NULL : made;
    return code;
}

void fftd_plan_destroy(fftd_plan *plan)
{
    if (!plan || client_enter(plan->client))
        return;
    fftd_client *client = plan->client;
    handle_release(client, &plan->handle);
    client_leave(client);
}
