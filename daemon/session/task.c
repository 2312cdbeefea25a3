#include "daemon/session/task.h"

#include <inttypes.h>

#include "daemon/session/session.h"
#include "protocol/common/macros.h"

int task_open(struct task *task, const struct task_kind *kind, struct session *session, uint64_t id,
              struct fault *fault)
{
    task->id = id;
    task->kind = kind;
    task->session = session;
    if (!id_table_add(&session->tasks.by_id, &task->id))
        return fault_no_memory(fault);
    TAILQ_INSERT_TAIL(&session->tasks.open, task, link);
    return 0;
}

void task_close(struct task *task)
{
    struct session *session = task->session;
    id_table_remove(&session->tasks.by_id, &task->id);
    if (session->tasks.unswept == task)
        session->tasks.unswept = TAILQ_NEXT(task, link);
    TAILQ_REMOVE(&session->tasks.open, task, link);
    task_stop_receiving(task);
    task_set_stalled(task, false);
    task_set_short(task, false);
    session_wake(session);
}

void task_expect(struct task *task, struct block *block, char *samples, uint64_t bytes)
{
    task->block = block;
    task->samples = samples;
    task->expected = bytes;
    task->is_receiving = true;
    task->session->tasks.receiving++;
}

void task_received_some(struct task *task)
{
    if (task->kind->on_samples)
        task->kind->on_samples(task);
}

void task_received(struct task *task)
{
    task->is_receiving = false;
    task->session->tasks.receiving--;
    task->kind->start(task);
}

void task_stop_receiving(struct task *task)
{
    struct session *session = task->session;
    if (!task->is_receiving)
        return;
    task->is_receiving = false;
    session->tasks.receiving--;
    session->transport->stop_receiving(session, task);
    task->expects_frames = false;
}

void task_set_stalled(struct task *task, bool is_stalled)
{
    task->session->tasks.stalled += (uint64_t)is_stalled - task->is_stalled;
    task->is_stalled = is_stalled;
}

void task_set_short(struct task *task, bool is_short)
{
    task->session->tasks.short_count += (uint64_t)is_short - task->is_short;
    task->is_short = is_short;
}

int task_check_samples(uint64_t due, uint64_t bytes, bool more, struct fault *fault)
{
    if (more ? bytes <= due : bytes == due)
        return 0;
    return fault_set(fault, FAULT_INVALID,
                     "bytes: the frame has %" PRIu64 " where the request takes %" PRIu64, bytes,
                     due);
}

struct task *tasks_find(const struct tasks *tasks, uint64_t id)
{
    uint64_t *entry = id_table_find(&tasks->by_id, id);
    return entry ? CONTAINER_OF(entry, struct task, id) : NULL;
}

int tasks_check_id(const struct tasks *tasks, uint64_t id, struct fault *fault)
{
    if (!tasks_find(tasks, id))
        return 0;
    return fault_set(fault, FAULT_INVALID, "id: %" PRIu64 " is still in flight", id);
}

static void sweep_on(struct chore *chore)
{
    struct session *session = CONTAINER_OF(chore, struct session, tasks.sweeping);
    struct tasks *tasks = &session->tasks;
    for (struct task *task; (task = tasks->unswept) && credit_take(session);) {
        tasks->unswept = TAILQ_NEXT(task, link);
        if (tasks->sweep == SWEEP_ALL || task->is_receiving || task->needs_client ||
            task->kind->drain)
            task->kind->abort(task, tasks->sweep_reason);
    }
    if (tasks->unswept)
        credit_defer(session, chore);
}

void tasks_abort(struct session *session, enum sweep sweep, const struct fault *reason)
{
    struct tasks *tasks = &session->tasks;
    if (sweep <= tasks->sweep)
        return;
    tasks->sweep = sweep;
    tasks->sweep_reason = reason;
    tasks->unswept = TAILQ_FIRST(&tasks->open);
    tasks->sweeping.resume = sweep_on;
    sweep_on(&tasks->sweeping);
}

void tasks_drain(struct session *session)
{
    for (struct task *task = TAILQ_FIRST(&session->tasks.open), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (task->kind->drain)
            task->kind->drain(task);
    }
    session_wake(session);
}
