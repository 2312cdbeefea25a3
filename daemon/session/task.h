/* A request that is not answered at once. */
#ifndef DAEMON_SESSION_TASK_H
#define DAEMON_SESSION_TASK_H

#include <sys/queue.h>

#include "daemon/session/credit.h"
#include "protocol/common/id_table.h"
#include "protocol/fault.h"

struct block;
struct session;
struct task;

struct task_kind {
    /* All of its samples have come. NULL for a kind that takes none. */
    void (*start)(struct task *task);
    /* Some have come, and it is still receiving. NULL for a kind that only waits for all. */
    void (*on_samples)(struct task *task);
    /* Makes it fail soon, unless it is too late. One that is receiving must stop that at once. */
    void (*abort)(struct task *task, const struct fault *reason);
    /* For a kind that would wait for ever: the daemon is stopping. NULL for the others. */
    void (*drain)(struct task *task);
};

struct task {
    uint64_t id;
    TAILQ_ENTRY(task) link;
    struct session *session;
    const struct task_kind *kind;
    bool is_receiving;
    bool is_short;       /* it waits for nothing but its turn at a small job */
    bool expects_frames; /* the transport's */
    /* For a wrapped job: its client must still do something, and it can do nothing until then. */
    bool needs_client, is_stalled;
    struct block *block; /* in which its samples lie */
    char *samples;
    uint64_t expected, received;
};

/* Which tasks are aborted. The waiting ones need more from the client to end. */
enum sweep { SWEEP_NONE, SWEEP_WAITING, SWEEP_ALL };

/* A session's. */
struct tasks {
    TAILQ_HEAD(, task) open;
    struct id_table by_id;
    uint64_t receiving, stalled, short_count;

    enum sweep sweep; /* the widest so far */
    const struct fault *sweep_reason;
    struct task *unswept; /* the next that it comes to */
    struct chore sweeping;
};

/* Takes a zeroed task. Until it closes its id is in use, and its session stays. */
int task_open(struct task *task, const struct task_kind *kind, struct session *session, uint64_t id,
              struct fault *fault);
void task_close(struct task *task);

/* Lets the request's samples come to `samples`. Its kind's start follows the last of them. */
void task_expect(struct task *task, struct block *block, char *samples, uint64_t bytes);
/* For the transport: `received` has grown; the last frame has come. Either may close the task. */
void task_received_some(struct task *task);
void task_received(struct task *task);
/* Has the transport discard the samples that are still to come. */
void task_stop_receiving(struct task *task);

void task_set_stalled(struct task *task, bool is_stalled);
void task_set_short(struct task *task, bool is_short);

/* FAULT_INVALID unless these samples, and `more` after them, suit a request that lacks `due` bytes.
 */
int task_check_samples(uint64_t due, uint64_t bytes, bool more, struct fault *fault);

struct task *tasks_find(const struct tasks *tasks, uint64_t id);

/* FAULT_INVALID if a new request may not take this id. */
int tasks_check_id(const struct tasks *tasks, uint64_t id, struct fault *fault);

/* For a session that opens no more tasks. It may take several turns, and the reason must last.
 */
void tasks_abort(struct session *session, enum sweep sweep, const struct fault *reason);
void tasks_drain(struct session *session);

#endif
