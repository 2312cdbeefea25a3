#include "daemon/plan.h"

#include <stdlib.h>

#include "daemon/rehearsal.h"
#include "daemon/reply.h"
#include "daemon/server.h"
#include "protocol/spec_codec.h"

struct plan_handle {
    struct handle handle;
    struct account *account;
    struct recipe recipe;
};

struct planning {
    struct task task;
    struct rehearsal rehearsal;
    struct plan_handle *plan;
};

static void release_handle(struct handle *handle)
{
    struct plan_handle *plan = CONTAINER_OF(handle, struct plan_handle, handle);
    account_refund(plan->account, RESOURCE_PLANS, 1);
    free(plan);
}

static const struct handle_kind plan_kind = { "plan", release_handle };

const struct recipe *recipe_of(const struct request *request, struct recipe *own,
                               struct fault *fault)
{
    bool has_rows = request_has(request, KEY_ROWS);
    if (request_has(request, KEY_SPEC) == request_has(request, KEY_PLAN)) {
        fault_set(fault, FAULT_INVALID, "spec, plan: the request takes one of the two");
        return NULL;
    }
    if (request->spec) {
        if (spec_decode(request->spec, &own->spec, &own->layout, fault))
            return NULL;
    } else {
        struct handle *handle =
            handle_find(request->connection, &plan_kind, "plan", request->plan, fault);
        if (!handle)
            return NULL;
        const struct recipe *kept = &CONTAINER_OF(handle, struct plan_handle, handle)->recipe;
        if (!has_rows)
            return kept;
        own->spec = kept->spec;
    }
    if (has_rows && spec_set_rows(&own->spec, request->rows, &own->layout, fault))
        return NULL;
    chain_compile(&own->chain, &own->spec, &own->layout);
    return own;
}

static void abort_planning(struct task *task, const struct fault *reason)
{
    rehearsal_abort(&CONTAINER_OF(task, struct planning, task)->rehearsal, reason);
}

static const struct task_kind planning_kind = { .abort = abort_planning };

static void on_rehearsed(struct rehearsal *rehearsal, const struct fault *fault)
{
    struct planning *planning = CONTAINER_OF(rehearsal, struct planning, rehearsal);
    struct connection *connection = planning->task.connection;
    struct plan_handle *plan = planning->plan;
    if (fault) {
        reply_error(connection, &planning->task.id, fault);
        handle_free(connection, &plan->handle);
    } else {
        plan->handle.is_ready = true;
        reply_add_layout(reply_begin(connection, planning->task.id), &plan->recipe.layout);
        reply_end(connection);
    }
    task_close(&planning->task);
    free(planning);
}

static struct plan_handle *add_plan(const struct request *request, struct fault *fault)
{
    struct plan_handle *plan = calloc(1, sizeof *plan);
    if (!plan) {
        fault_no_memory(fault);
        return NULL;
    }
    plan->account = request->connection->account;
    if (!recipe_of(request, &plan->recipe, fault) ||
        account_charge(plan->account, RESOURCE_PLANS, 1, fault)) {
        free(plan);
        return NULL;
    }
    if (!handle_add(&plan->handle, &plan_kind, request, fault))
        return plan;
    release_handle(&plan->handle);
    return NULL;
}

int plan_serve(struct request *request, struct fault *fault)
{
    struct connection *connection = request->connection;
    struct plan_handle *plan = add_plan(request, fault);
    if (!plan)
        return fault->code;
    struct planning *planning = calloc(1, sizeof *planning);
    if (planning ? task_open(&planning->task, &planning_kind, connection, request->id, fault)
                 : fault_no_memory(fault)) {
        free(planning);
        handle_free(connection, &plan->handle);
        return fault->code;
    }
    planning->plan = plan;
    planning->rehearsal.engine = &connection->server->engine;
    planning->rehearsal.share = &plan->account->share;
    planning->rehearsal.chain = plan->recipe.chain;
    planning->rehearsal.on_done = on_rehearsed;
    if (rehearsal_start(&planning->rehearsal, fault))
        on_rehearsed(&planning->rehearsal, fault);
    return 0;
}
