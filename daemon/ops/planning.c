#include "daemon/ops/planning.h"

#include "daemon/net/reply.h"
#include "daemon/ops/rehearsal.h"
#include "daemon/server.h"
#include "protocol/common/macros.h"

struct planning {
    struct task task;
    struct rehearsal rehearsal;
    struct handle *handle;
    void (*describe)(struct handle *handle, struct writer *writer);
};

static void abort_planning(struct task *task, const struct fault *reason)
{
    rehearsal_abort(&CONTAINER_OF(task, struct planning, task)->rehearsal, reason);
}

static const struct task_kind planning_kind = { .abort = abort_planning };

static void on_rehearsed(struct rehearsal *rehearsal, const struct fault *fault)
{
    struct planning *planning = CONTAINER_OF(rehearsal, struct planning, rehearsal);
    struct connection *connection = planning->task.connection;
    if (fault) {
        reply_error(connection, &planning->task.id, fault);
        handle_free(connection, planning->handle);
    } else {
        planning->handle->is_ready = true;
        planning->describe(planning->handle, reply_begin(connection, planning->task.id));
        reply_end(connection);
    }
    task_close(&planning->task);
    free(planning);
}

int planning_start(const struct request *request, struct handle *handle,
                   const struct recipe *recipe,
                   void (*describe)(struct handle *handle, struct writer *writer),
                   struct fault *fault)
{
    struct connection *connection = request->connection;
    struct planning *planning = calloc(1, sizeof *planning);
    if (planning ? task_open(&planning->task, &planning_kind, connection, request->id, fault)
                 : fault_no_memory(fault)) {
        free(planning);
        handle_free(connection, handle);
        return fault->code;
    }
    planning->handle = handle;
    planning->describe = describe;
    planning->rehearsal.engine = &connection->server->engine;
    planning->rehearsal.share = &connection->account->share;
    planning->rehearsal.spec = recipe->spec;
    planning->rehearsal.chain = recipe->chain;
    planning->rehearsal.on_done = on_rehearsed;
    if (rehearsal_start(&planning->rehearsal, fault))
        on_rehearsed(&planning->rehearsal, fault);
    return 0;
}
