/* A filter or a window that the daemon keeps, with a copy from which to restore it. */
#ifndef CLIENT_LIBRARY_ARRAY_H
#define CLIENT_LIBRARY_ARRAY_H

#include "client/library/handle.h"
#include "protocol/spec.h"

#define ARRAY_MAX_RANK (SPEC_MAX_AXES + 1)

/* Only the handle changes after it is made, so the rest needs no lock. */
struct fftd_array {
    struct handle handle;
    fftd_client *client;
    uint32_t dtype, rank;
    uint64_t shape[ARRAY_MAX_RANK];
    uint64_t bytes;
    char samples[];
};

/* Those that a spec names. Either may be NULL. */
struct arrays {
    fftd_array *filter, *window;
};

#endif
