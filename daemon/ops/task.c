#include "daemon/ops/task.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/net/connection.h"
#include "protocol/common/macros.h"
#include "protocol/fields.h"

#define MOST_REFUSED 1024

int task_open(struct task *task, const struct task_kind *kind, struct connection *connection,
              uint64_t id, struct fault *fault)
{
    task->id = id;
    task->kind = kind;
    task->connection = connection;
    if (!id_table_add(&connection->tasks.by_id, &task->id))
        return fault_no_memory(fault);
    TAILQ_INSERT_TAIL(&connection->tasks.open, task, link);
    return 0;
}

void task_close(struct task *task)
{
    struct connection *connection = task->connection;
    id_table_remove(&connection->tasks.by_id, &task->id);
    if (connection->tasks.unswept == task)
        connection->tasks.unswept = TAILQ_NEXT(task, link);
    TAILQ_REMOVE(&connection->tasks.open, task, link);
    connection->tasks.receiving -= task->is_receiving;
    if (connection->inbox.receiver == task)
        connection->inbox.receiver = NULL;
    if (task->expects_frames)
        tasks_ignore(connection, task->id);
    connection_touch(connection);
}

void task_expect(struct task *task, char *samples, uint64_t bytes)
{
    task->samples = samples;
    task->expected = bytes;
    task->is_receiving = true;
    task->connection->tasks.receiving++;
}

void task_received(struct task *task)
{
    task->is_receiving = false;
    task->connection->tasks.receiving--;
    task->kind->start(task);
}

int task_check_frame(uint64_t due, const struct frame *frame, struct fault *fault)
{
    if (frame->more ? frame->bytes <= due : frame->bytes == due)
        return 0;
    return fault_set(fault, FAULT_INVALID,
                     "bytes: the frame has %" PRIu64 " where the request takes %" PRIu64,
                     frame->bytes, due);
}

static int check_continuation(const struct task *task, const struct frame *frame,
                              struct fault *fault)
{
    struct keys {
        uint64_t id, bytes;
        bool more;
    } keys;
    static const struct field fields[] = {
        { .key = "id", .type = FIELD_U64, .offset = offsetof(struct keys, id) },
        { .key = "bytes", .type = FIELD_U64, .offset = offsetof(struct keys, bytes) },
        { .key = "more", .type = FIELD_BOOL, .offset = offsetof(struct keys, more) },
    };
    uint64_t present;
    if (frame_find(&frame->map, "error"))
        return fault_set(fault, FAULT_CANCELLED, "the client withdrew the request");
    if (fields_read((struct field_table){ fields, COUNT_OF(fields) }, &frame->map, &keys, &present,
                    fault))
        return fault->code;
    return task_check_frame(task->expected - task->received, frame, fault);
}

bool task_continue(struct task *task, const struct frame *frame)
{
    struct fault fault;
    task->expects_frames = frame->more;
    if (!check_continuation(task, frame, &fault))
        return true;
    task->kind->abort(task, &fault);
    return false;
}

struct task *tasks_find(const struct tasks *tasks, uint64_t id)
{
    uint64_t *entry = id_table_find(&tasks->by_id, id);
    return entry ? CONTAINER_OF(entry, struct task, id) : NULL;
}

static void sweep_on(struct chore *chore)
{
    struct connection *connection = CONTAINER_OF(chore, struct connection, tasks.sweeping);
    struct tasks *tasks = &connection->tasks;
    for (struct task *task; (task = tasks->unswept) && credit_take(connection);) {
        tasks->unswept = TAILQ_NEXT(task, link);
        if (tasks->sweep == SWEEP_ALL || task->is_receiving || task->kind->drain)
            task->kind->abort(task, tasks->sweep_reason);
    }
    if (tasks->unswept)
        credit_defer(connection, chore);
}

void tasks_abort(struct connection *connection, enum sweep sweep, const struct fault *reason)
{
    struct tasks *tasks = &connection->tasks;
    if (sweep <= tasks->sweep)
        return;
    tasks->sweep = sweep;
    tasks->sweep_reason = reason;
    tasks->unswept = TAILQ_FIRST(&tasks->open);
    tasks->sweeping.resume = sweep_on;
    sweep_on(&tasks->sweeping);
}

void tasks_drain(struct connection *connection)
{
    for (struct task *task = TAILQ_FIRST(&connection->tasks.open), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (task->kind->drain)
            task->kind->drain(task);
    }
    connection_touch(connection);
}

static void forget_refused(struct tasks *tasks, uint64_t *entry)
{
    id_table_remove(&tasks->refused, entry);
    tasks->refused_count--;
    free(entry);
}

void tasks_release(struct tasks *tasks)
{
    for (uint64_t *entry; (entry = id_table_any(&tasks->refused));)
        forget_refused(tasks, entry);
}

void tasks_ignore(struct connection *connection, uint64_t id)
{
    struct tasks *tasks = &connection->tasks;
    struct fault fault;
    if (id_table_find(&tasks->refused, id))
        return;
    if (tasks->refused_count == MOST_REFUSED) {
        fault_set(&fault, FAULT_PROTOCOL, "more: %d refused requests lack their last frame",
                  MOST_REFUSED);
        connection_refuse(connection, &fault);
        return;
    }
    uint64_t *entry = malloc(sizeof *entry);
    if (entry)
        *entry = id;
    if (entry && id_table_add(&tasks->refused, entry)) {
        tasks->refused_count++;
        return;
    }
    free(entry);
    connection_drop(connection, "out of memory");
}

bool tasks_swallow(struct tasks *tasks, const struct frame *frame)
{
    uint64_t *entry = id_table_find(&tasks->refused, frame->id);
    if (!entry)
        return false;
    /* A client that gave up on the refused request may use its id again. */
    bool is_new = frame_find(&frame->map, "op");
    if (is_new || !frame->more)
        forget_refused(tasks, entry);
    return !is_new;
}
