/* A job's place in its session's ordering.
 *
 * Jobs go to the engine as soon as the earlier ones have, so the device never waits for an answer.
 * One may therefore run on what a failed job left. That shows when it comes first in the list:
 * it then fails with that cause, whatever it computed. */
#ifndef DAEMON_SESSION_ORDERED_JOB_H
#define DAEMON_SESSION_ORDERED_JOB_H

#include "daemon/session/device_array.h"

struct ordered_job;

struct ordered_kind {
    /* Gives the engine something of it, and sets `is_fed` with the last. False if it cannot yet. */
    bool (*feed)(struct ordered_job *job);
    /* Replies, and frees it. */
    void (*answer)(struct ordered_job *job);
};

struct ordered_job {
    /* Set by its kind, which calls ordering_advance() after any change. */
    const struct ordered_kind *kind;
    struct task *task;
    struct fault *fault; /* its outcome */
    struct uses uses;
    bool is_fed, has_ended;

    struct ordered_job *next;
    uint64_t number;
    bool is_checked;
    const struct fault *cause; /* of a failed array that it reads */
};

/* FAULT_BUSY for a request that is ahead of its turn. */
int ordering_check(const struct request *request, struct fault *fault);

/* For a request that passed the check, and whose task is open. */
void ordering_add(struct ordered_job *job);
void ordering_advance(struct session *session);

/* For a refused request with this `sequence`. Returns whether that has used the number up: its
 * outputs must then be given to device_array_refused(). */
bool ordering_refused(struct session *session, uint64_t sequence, const struct fault *fault);

#endif
