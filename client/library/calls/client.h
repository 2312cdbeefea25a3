/* The state of a client. Its lock guards all of it, and is never held while a thread sleeps.
 *
 * A call makes a request and queues it; the sender writes what the pacer admits; the receiver
 * matches replies to requests; and whichever thread waits in the loop drives those two. When
 * the daemon is lost, the same calls drive the recovery. Over TCP there are several connections,
 * which may lead to different daemons; each request is given to one of them.
 *
 * Unless its header says otherwise, a function of the library that takes a client needs its lock,
 * and one that returns an error code without taking a fault has set the thread's latest failure. */
#ifndef CLIENT_LIBRARY_CALLS_CLIENT_H
#define CLIENT_LIBRARY_CALLS_CLIENT_H

#include <pthread.h>
#include <sys/queue.h>

#include "client/include/fftd.h"
#include "client/library/connection/address.h"
#include "client/library/connection/connection.h"
#include "client/library/connection/request.h"
#include "client/library/connection/token.h"
#include "client/library/pool/descriptor.h"
#include "client/library/pool/handle.h"
#include "client/library/pool/loop.h"

#define CLIENT_NAME_BYTES 64
#define CLIENT_MAX_CONNECTIONS 64

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared */
#define CLIENT_FOR_EACH_CONNECTION(each, client)                                                   \
    for (struct connection *each = (client)->connections;                                          \
         each < (client)->connections + (client)->connection_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct fftd_client {
    pthread_mutex_t lock;
    bool inherited; /* this process is a forked child of the client's */
    LIST_ENTRY(fftd_client) in_process;
    char name[CLIENT_NAME_BYTES], token[TOKEN_MAX_BYTES + 1];
    struct address address;
    bool has_connected;

    uint64_t last_number; /* ids and handles are never used twice */
    struct requests requests;
    uint64_t outcomes_due;        /* submitted jobs that no fftd_wait() has returned */
    unsigned jobs_held;           /* submitted with FFTD_MORE since the last sending */
    TAILQ_HEAD(, handle) handles; /* oldest first */
    void *buffers;                /* a tsearch() tree, by address */
    LIST_HEAD(, buffer) unfinished_buffers;

    struct loop loop;
    struct descriptor descriptor;
    unsigned connection_count, last_picked;
    struct connection connections[];
};

/* The connection with the fewest unfinished jobs; of equal ones, each in turn. Both give one that
 * is closed for good only if all are. */
struct connection *client_pick(fftd_client *client);
struct connection *client_first_open(fftd_client *client);

/* connection_send() and connection_exchange() for each connection. */
void client_send(fftd_client *client);
bool client_exchange(fftd_client *client);

/* Takes the lock, unless the client is NULL or inherited. */
int client_enter(fftd_client *client);

/* Sends what it can, wakes whoever the call's changes concern and drops the lock. */
void client_leave(fftd_client *client);
/* The same, but it sends nothing. */
void client_leave_holding(fftd_client *client);

/* Closes every descriptor that the client owns, with no effect on another process's copies. */
void client_close_descriptors(fftd_client *client);

#endif
