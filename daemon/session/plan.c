#include "daemon/session/plan.h"

#include <stdlib.h>

#include "daemon/session/planning.h"
#include "protocol/common/macros.h"

struct plan_handle {
    struct handle handle;
    struct account *account;
    struct prepared *prepared;
    struct prepared *resized; /* for the latest job that gave its `rows`; or NULL */
};

static struct plan_handle *plan_at(struct handle *handle)
{
    return CONTAINER_OF(handle, struct plan_handle, handle);
}

static void release_handle(struct handle *handle)
{
    struct plan_handle *plan = plan_at(handle);
    account_refund(plan->account, RESOURCE_PLANS, 1);
    prepared_release(plan->prepared);
    prepared_release(plan->resized);
    free(plan);
}

static const struct handle_kind plan_kind = { "plan", release_handle };

static struct prepared *with_rows(struct plan_handle *plan, const struct request *request,
                                  struct fault *fault)
{
    if (plan->resized && plan->resized->spec.shape[0] == request->rows)
        return prepared_hold(plan->resized);
    struct spec spec = plan->prepared->spec;
    struct layout layout;
    if (spec_set_rows(&spec, request->rows, &layout, fault))
        return NULL;
    prepared_release(plan->resized);
    plan->resized = engine_prepare(request->session->service->engine, &spec, &layout, fault);
    return plan->resized ? prepared_hold(plan->resized) : NULL;
}

/* Gives NULL for a request that has a spec instead. */
static int find_plan(const struct request *request, struct plan_handle **plan, struct fault *fault)
{
    *plan = NULL;
    if ((request->spec != NULL) == request->has_plan)
        return fault_set(fault, FAULT_INVALID, "spec, plan: the request takes one of the two");
    if (request->spec)
        return 0;
    struct handle *handle = handle_find(request->session, &plan_kind, "plan", request->plan, fault);
    *plan = handle ? plan_at(handle) : NULL;
    return handle ? 0 : fault->code;
}

int plan_spec_of(const struct request *request, struct spec *spec, struct layout *layout,
                 struct fault *fault)
{
    struct plan_handle *plan;
    if (find_plan(request, &plan, fault))
        return fault->code;
    *spec = plan ? plan->prepared->spec : *request->spec;
    if (spec_resolve(spec, layout, fault))
        return fault->code;
    return request->has_rows ? spec_set_rows(spec, request->rows, layout, fault) : 0;
}

struct prepared *plan_of(const struct request *request, struct fault *fault)
{
    struct plan_handle *plan;
    struct spec spec;
    struct layout layout;
    if (find_plan(request, &plan, fault))
        return NULL;
    if (plan)
        return request->has_rows ? with_rows(plan, request, fault) : prepared_hold(plan->prepared);
    if (plan_spec_of(request, &spec, &layout, fault))
        return NULL;
    return engine_prepare(request->session->service->engine, &spec, &layout, fault);
}

int plan_serve(struct request *request, struct fault *fault)
{
    struct account *account = request->session->account;
    struct plan_handle *plan = account_allocate(account, RESOURCE_PLANS, sizeof *plan, fault);
    if (!plan)
        return fault->code;
    plan->account = account;
    plan->prepared = plan_of(request, fault);
    if (!plan->prepared || handle_add(&plan->handle, &plan_kind, request, fault)) {
        release_handle(&plan->handle);
        return fault->code;
    }
    return planning_start(request, &plan->handle, plan->prepared,
                          &(struct reply){ .layout = &plan->prepared->layout }, fault);
}
