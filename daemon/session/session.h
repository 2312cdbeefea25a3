/* One client's handles, quotas and unfinished requests. It knows no socket and no wire format. */
#ifndef DAEMON_SESSION_SESSION_H
#define DAEMON_SESSION_SESSION_H

#include "daemon/session/credit.h"
#include "daemon/session/message.h"
#include "daemon/session/ordering.h"
#include "daemon/session/peer.h"
#include "daemon/session/service.h"
#include "daemon/session/task.h"

/* How a session reaches its client. None of these may call back into the session's operations. */
struct transport {
    void (*reply)(struct session *session, const struct reply *reply);
    /* In place of that, for a brief request. Its task closes next, which wakes the session. */
    void (*complete)(struct session *session, uint64_t id);
    /* `id` is NULL if the request had none. */
    void (*refuse)(struct session *session, const uint64_t *id, const struct fault *fault);
    /* The task ends while it still lacks samples, so those must be discarded. */
    void (*stop_receiving)(struct session *session, const struct task *task);
    /* Before the loop next waits, the transport must resume the session's chores and see whether it
     * has finished. */
    void (*wake)(struct session *session);
};

struct session {
    struct service *service;
    const struct transport *transport;
    uint64_t number; /* names it in the status */
    struct peer peer;
    struct account *account; /* NULL if it was refused */

    struct credit credit;
    struct tasks tasks;
    struct ordering ordering;
    struct id_table handles, inodes;
    uint64_t jobs_done;
    bool is_ending; /* it takes no requests and gives no replies */
};

/* Takes a zeroed session. A refused one must be closed too. */
int session_open(struct session *session, struct service *service,
                 const struct transport *transport, const struct peer *peer, struct fault *fault);
/* Once it has no tasks, no handles and no place among those that wait for credit. */
void session_close(struct session *session);

/* Takes the name that the client gives itself. */
void session_set_name(struct session *session, const char *name, size_t length);

void session_reply(struct session *session, const struct reply *reply);
void session_complete(struct session *session, uint64_t id);
/* Logs and counts the fault too. */
void session_refuse(struct session *session, const uint64_t *id, const struct fault *fault);
/* Counts a job that has ended. `news` is NULL if it failed. */
void session_count_job(struct session *session, const struct job_news *news);
void session_wake(struct session *session);

#endif
