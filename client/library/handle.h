/* Something that the daemon keeps for a client: a plan or a buffer. It lives while its maker or an
 * unfinished request refers to it, since a job that was refused as busy needs it again. */
#ifndef CLIENT_LIBRARY_HANDLE_H
#define CLIENT_LIBRARY_HANDLE_H

#include "client/library/request.h"

struct handle_kind {
    struct request_kind create; /* its request holds the handle as HELD_SUBJECT */
    void (*destroy)(fftd_client *client, struct handle *handle);
};

struct handle {
    uint64_t number;
    const struct handle_kind *kind;
    LIST_ENTRY(handle) link;
    uint64_t references;
    int descriptor;           /* owned; -1 for none */
    struct request *farewell; /* the "free", made early so that releasing cannot fail */
};

/* Takes a handle whose kind and descriptor are set, and waits until the daemon has it. The caller
 * then has one reference; after a failure the handle is destroyed. */
int handle_create(fftd_client *client, struct handle *handle);

/* Drops a reference. The last one frees the handle here and in the daemon. */
void handle_release(fftd_client *client, struct handle *handle);

/* Frees it here only, whoever refers to it. */
void handle_destroy(fftd_client *client, struct handle *handle);

#endif
