/* The middle layer: a client's connections, its handles, and the recovery of both. A Unix socket
 * has one connection. TCP has several, which may lead to different daemons; each request is given
 * to one of them for life.
 *
 * The lock guards everything here and in the connections, and is never held while a thread sleeps.
 * Unless its header says otherwise, a function of this folder needs it. The pool reports upwards
 * only through the hooks of requests and of handles. */
#ifndef CLIENT_LIBRARY_POOL_POOL_H
#define CLIENT_LIBRARY_POOL_POOL_H

#include <pthread.h>

#include "client/library/connection/token.h"
#include "client/library/pool/descriptor.h"
#include "client/library/pool/handle.h"
#include "client/library/pool/loop.h"
#include "client/library/pool/member.h"

#define POOL_NAME_BYTES 64
#define POOL_MAX_CONNECTIONS 64

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared */
#define POOL_FOR_EACH(each, pool)                                                                  \
    for (struct member *each = (pool)->members; each < (pool)->members + (pool)->size; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct pool {
    pthread_mutex_t lock;
    _Atomic unsigned contenders; /* calls that wait for the lock */
    struct address address;
    char name[POOL_NAME_BYTES], token[TOKEN_MAX_BYTES + 1]; /* for each hello */
    bool has_connected;

    struct requests requests;
    unsigned jobs_held;           /* submitted with FFTD_MORE since the last pool_send() */
    TAILQ_HEAD(, handle) handles; /* oldest first */
    unsigned pending_handles;

    struct copier copier;
    struct loop loop;
    struct descriptor descriptor;
    unsigned size, last_picked;
    struct member *members;
};

/* Neither needs the lock, or opens or closes a descriptor. The pool must be zeroed, and be released
 * after a failure too. For 0 `connections` it takes the default. */
int pool_init(struct pool *pool, const struct address *address, unsigned connections);
void pool_release(struct pool *pool);

/* Takes the lock for a call. */
void pool_lock(struct pool *pool);

/* Closes every descriptor that it owns, with no effect on another process's copies. */
void pool_close_descriptors(struct pool *pool);

/* The connection with the fewest unfinished jobs; of equal ones, each in turn. */
struct connection *pool_pick(struct pool *pool);

/* The first connection that is not closed for good. If all are, this and pool_pick() give a closed
 * one, on which requests fail with its cause. */
struct connection *pool_first_open(struct pool *pool);

/* member_send() and member_exchange() for each member, with one bulk_move(). */
void pool_send(struct pool *pool);
bool pool_exchange(struct pool *pool);

/* connection_arm() for each member. */
bool pool_arm(struct pool *pool);

#endif
