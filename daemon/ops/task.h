/* A request that is not answered at once. */
#ifndef DAEMON_OPS_TASK_H
#define DAEMON_OPS_TASK_H

#include <sys/queue.h>

#include "daemon/net/credit.h"
#include "protocol/common/id_table.h"
#include "protocol/frame.h"

struct connection;
struct task;

struct task_kind {
    /* All of its samples have come. NULL for a kind that takes none. */
    void (*start)(struct task *task);
    /* Makes it fail soon, unless it is too late. One that is still receiving must close at once. */
    void (*abort)(struct task *task, const struct fault *reason);
    /* For a kind that would wait for ever: the daemon is stopping. NULL for the others. */
    void (*drain)(struct task *task);
};

struct task {
    uint64_t id;
    TAILQ_ENTRY(task) link;
    struct connection *connection;
    const struct task_kind *kind;
    bool is_receiving, expects_frames;
    char *samples;
    uint64_t expected, received;
};

/* Which tasks are aborted. The waiting ones need more from the client to end. */
enum sweep { SWEEP_NONE, SWEEP_WAITING, SWEEP_ALL };

/* A connection's. */
struct tasks {
    TAILQ_HEAD(, task) open;
    struct id_table by_id;
    struct id_table refused; /* ids that were answered while frames of theirs are still to come */
    uint64_t receiving, refused_count;

    enum sweep sweep; /* the widest so far */
    const struct fault *sweep_reason;
    struct task *unswept; /* the next that it comes to */
    struct chore sweeping;
};

/* Takes a zeroed task. Until it closes its id is in use, and its connection stays. */
int task_open(struct task *task, const struct task_kind *kind, struct connection *connection,
              uint64_t id, struct fault *fault);
void task_close(struct task *task);

/* Lets the request's samples come to `samples`. Its kind's start follows the last of them. */
void task_expect(struct task *task, char *samples, uint64_t bytes);
void task_received(struct task *task);

/* FAULT_INVALID unless the frame's samples suit a request that still lacks `due` bytes. */
int task_check_frame(uint64_t due, const struct frame *frame, struct fault *fault);

/* Takes a later frame of the request. False if that made the task fail. */
bool task_continue(struct task *task, const struct frame *frame);

struct task *tasks_find(const struct tasks *tasks, uint64_t id);

/* For a connection that opens no more tasks. It may take several turns, and the reason must last.
 */
void tasks_abort(struct connection *connection, enum sweep sweep, const struct fault *reason);
void tasks_drain(struct connection *connection);
void tasks_release(struct tasks *tasks);

/* Has the further frames of a refused request ignored. */
void tasks_ignore(struct connection *connection, uint64_t id);

/* Whether this is such a frame. */
bool tasks_swallow(struct tasks *tasks, const struct frame *frame);

#endif
