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

static struct prepared *of_spec(const struct request *request, struct fault *fault)
{
    struct spec spec = *request->spec;
    struct layout layout;
    if (spec_resolve(&spec, &layout, fault) ||
        (request->has_rows && spec_set_rows(&spec, request->rows, &layout, fault)))
        return NULL;
    return engine_prepare(request->session->service->engine, &spec, &layout, fault);
}

struct prepared *plan_of(const struct request *request, struct fault *fault)
{
    if ((request->spec != NULL) == request->has_plan) {
        fault_set(fault, FAULT_INVALID, "spec, plan: the request takes one of the two");
        return NULL;
    }
    if (request->spec)
        return of_spec(request, fault);
    struct handle *handle = handle_find(request->session, &plan_kind, "plan", request->plan, fault);
    if (!handle)
        return NULL;
    return request->has_rows ? with_rows(plan_at(handle), request, fault)
                             : prepared_hold(plan_at(handle)->prepared);
}

int plan_serve(struct request *request, struct fault *fault)
{
    struct plan_handle *plan = calloc(1, sizeof *plan);
    if (!plan)
        return fault_no_memory(fault);
    plan->account = request->session->account;
    if (account_charge(plan->account, RESOURCE_PLANS, 1, fault)) {
        free(plan);
        return fault->code;
    }
    plan->prepared = plan_of(request, fault);
    if (!plan->prepared || handle_add(&plan->handle, &plan_kind, request, fault)) {
        release_handle(&plan->handle);
        return fault->code;
    }
    return planning_start(request, &plan->handle, plan->prepared,
                          &(struct reply){ .layout = &plan->prepared->layout }, fault);
}
