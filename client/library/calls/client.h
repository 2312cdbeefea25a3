/* The top layer: the functions of fftd.h. Each checks its arguments, enters the client, makes
 * requests for the pool, waits in the pool's loop if it must, and leaves.
 *
 * Unless its header says otherwise, a function of this folder that takes a client needs the lock of
 * its pool. */
#ifndef CLIENT_LIBRARY_CALLS_CLIENT_H
#define CLIENT_LIBRARY_CALLS_CLIENT_H

#include "client/include/fftd.h"
#include "client/library/calls/plan_cache.h"
#include "client/library/pool/dispatch.h"
#include "client/library/pool/pool.h"

struct fftd_client {
    struct pool pool;
    bool inherited; /* this process is a forked child of the client's */
    LIST_ENTRY(fftd_client) in_process;
    uint64_t outcomes_due; /* submitted jobs that no fftd_wait() has returned */
    void *buffers;         /* a tsearch() tree, by address */
    LIST_HEAD(, buffer) unfinished_buffers;
    struct plan_cache plan_cache;
    uint64_t arrays_destroyed,
        arrays_freed; /* device arrays, which jobs may keep from being freed */
};

static inline fftd_client *client_of(struct pool *pool)
{
    return CONTAINER_OF(pool, fftd_client, pool);
}

/* Takes the lock, unless the client is NULL or inherited. */
int client_enter(fftd_client *client);

/* Refuses what another client made, naming `field`. It needs no lock. */
int client_check_owner(const fftd_client *client, const fftd_client *owner, const char *field);

/* Sends what it can, wakes whoever the call's changes concern and drops the lock. */
void client_leave(fftd_client *client);
/* The same, but it sends nothing. */
void client_leave_holding(fftd_client *client);

/* handle_register(), and then waits until a daemon has the handle. */
int client_create_handle(fftd_client *client, struct handle *handle);

/* client_create_handle() and handle_release() as whole calls: they take the lock. The handle must
 * be from malloc(). `flags` are the caller's, and may have FFTD_NO_WAIT. */
int client_open_handle(fftd_client *client, struct handle *handle, uint64_t flags);
void client_close_handle(fftd_client *client, struct handle *handle);

/* A whole call too: waits until the handle is not pending, and returns its fault. */
int client_await_handle(fftd_client *client, struct handle *handle, int timeout_ms);

/* Refuses flags that are not `known`. It needs no lock. */
int client_check_flags(uint64_t flags, uint64_t known);

/* The moment at which a caller's timeout ends. */
uint64_t client_deadline(int timeout_ms);

#endif
