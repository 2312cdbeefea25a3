/* The state of a client. Its lock guards all of it, and is never held while a thread sleeps.
 *
 * A call makes a request and queues it; the sender writes what the pacer admits; the receiver
 * matches replies to requests; and whichever thread waits in the loop drives those two. When
 * the daemon is lost, the same calls drive the recovery.
 *
 * Unless its header says otherwise, a function of the library that takes a client needs its lock,
 * and one that returns an error code without taking a fault has set the thread's latest failure. */
#ifndef CLIENT_LIBRARY_CLIENT_H
#define CLIENT_LIBRARY_CLIENT_H

#include <pthread.h>
#include <sys/queue.h>

#include "client/include/fftd.h"
#include "client/library/connection.h"
#include "client/library/descriptor.h"
#include "client/library/handle.h"
#include "client/library/loop.h"
#include "client/library/pacer.h"
#include "client/library/recovery.h"
#include "client/library/request.h"

#define CLIENT_NAME_BYTES 64

struct fftd_client {
    pthread_mutex_t lock;
    bool inherited; /* this process is a forked child of the client's */
    LIST_ENTRY(fftd_client) in_process;
    char name[CLIENT_NAME_BYTES];

    uint64_t last_number; /* ids and handles are never used twice */
    struct requests requests;
    uint64_t outcomes_due;        /* submitted jobs that no fftd_wait() has returned */
    unsigned jobs_held;           /* submitted with FFTD_MORE since the last sending */
    TAILQ_HEAD(, handle) handles; /* oldest first */
    void *buffers;                /* a tsearch() tree, by address */

    struct pacer pacer;
    struct loop loop;
    struct descriptor descriptor;
    struct recovery recovery;
    struct connection connection;
};

/* Takes the lock, unless the client is NULL or inherited. */
int client_enter(fftd_client *client);

/* Sends what it can, wakes whoever the call's changes concern and drops the lock. */
void client_leave(fftd_client *client);
/* The same, but it sends nothing. */
void client_leave_holding(fftd_client *client);

/* Closes every descriptor that the client owns, with no effect on another process's copies. */
void client_close_descriptors(fftd_client *client);

#endif
