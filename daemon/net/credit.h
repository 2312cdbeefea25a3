/* How much the loop does for one connection in one turn, in units of about a microsecond. What is
 * left over waits for the next turn, so that every other connection is served in between. */
#ifndef DAEMON_NET_CREDIT_H
#define DAEMON_NET_CREDIT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define CREDIT_PER_TURN 256

struct connection;

/* Work that goes on in a later turn. Zero it but for `resume`. */
struct chore {
    TAILQ_ENTRY(chore) link;
    void (*resume)(struct chore *chore);
    bool is_queued;
};

struct credit {
    uint64_t turn, spent;
    TAILQ_HEAD(, chore) chores;
    TAILQ_ENTRY(connection) link; /* while it waits for the next turn */
    bool is_waiting;
};

/* What is left of this turn. Finding none has the connection settled in the next. */
uint64_t credit_left(struct connection *connection);

/* It may exceed what is left. */
void credit_spend(struct connection *connection, uint64_t units);

/* Spends one unit, if there is any left. */
bool credit_take(struct connection *connection);

/* Has `resume` called once there is credit. A chore that is queued must be dropped before its end.
 */
void credit_defer(struct connection *connection, struct chore *chore);
void credit_drop(struct connection *connection, struct chore *chore);
void credit_resume_chores(struct connection *connection);

/* For a connection that closes. */
void credit_release(struct connection *connection);

#endif
