/* How much the loop does for one session in one turn, in units of about a microsecond. What is
 * left over waits for the next turn, so that every other session is served in between. */
#ifndef DAEMON_SESSION_CREDIT_H
#define DAEMON_SESSION_CREDIT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define CREDIT_PER_TURN 256

struct service;
struct session;

/* Work that goes on in a later turn. Zero it but for `resume`. */
struct chore {
    TAILQ_ENTRY(chore) link;
    void (*resume)(struct chore *chore);
    bool is_queued;
};

struct credit {
    uint64_t turn, spent;
    TAILQ_HEAD(, chore) chores;
    TAILQ_ENTRY(session) link; /* while it waits for the next turn */
    bool is_waiting;
};

/* What is left of this turn. Finding none has the session woken in the next. */
uint64_t credit_left(struct session *session);

/* It may exceed what is left. */
void credit_spend(struct session *session, uint64_t units);

/* Spends one unit, if there is any left. */
bool credit_take(struct session *session);

/* Has `resume` called once there is credit. A chore that is queued must be dropped before its end.
 */
void credit_defer(struct session *session, struct chore *chore);
void credit_drop(struct session *session, struct chore *chore);
void credit_resume_chores(struct session *session);

/* For the start of a turn. */
void credit_wake_all(struct service *service);

/* For a session that closes. */
void credit_release(struct session *session);

#endif
