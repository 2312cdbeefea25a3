/* Something that the daemon keeps for a client: a plan or a buffer. It lives while its maker or an
 * unfinished request refers to it, since a job that was refused as busy needs it again.
 * A new connection gets each one back, under its old number, by its kind's `create` request. */
#ifndef CLIENT_LIBRARY_HANDLE_H
#define CLIENT_LIBRARY_HANDLE_H

#include "client/library/request.h"

struct handle_kind {
    struct request_kind create; /* its request holds the handle as HELD_SUBJECT */
    void (*destroy)(fftd_client *client, struct handle *handle);
};

enum handle_state {
    HANDLE_NEW,
    HANDLE_KEPT,    /* by the daemon of this connection */
    HANDLE_MISSING, /* to be restored */
    HANDLE_LOST,    /* could not be restored, so requests that hold it fail */
};

struct handle {
    uint64_t number;
    const struct handle_kind *kind;
    enum handle_state state;
    TAILQ_ENTRY(handle) link;
    uint64_t references;
    int descriptor;           /* owned; -1 for none */
    struct request *farewell; /* the "free", made early so that releasing cannot fail */
    unsigned losses;          /* connections in a row that ended while it was being restored */
    struct fault fault;       /* why it is lost */
};

/* Takes a handle whose kind and descriptor are set, and waits until the daemon has it. The caller
 * then has one reference; after a failure the handle is destroyed. */
int handle_create(fftd_client *client, struct handle *handle);

/* Drops a reference. The last one frees the handle here and in the daemon. */
void handle_release(fftd_client *client, struct handle *handle);

/* Frees it here only, whoever refers to it. */
void handle_destroy(fftd_client *client, struct handle *handle);

/* The daemon has none of them any more. */
void handles_forget(fftd_client *client);

/* Goes on restoring; true once all are done. They go one at a time, oldest first, so that one may
 * name an older one, and one that kills the daemon is known. */
bool handles_restore(fftd_client *client);

#endif
