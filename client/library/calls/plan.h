/* A spec that the daemon has prepared, and that jobs name by its handle. */
#ifndef CLIENT_LIBRARY_CALLS_PLAN_H
#define CLIENT_LIBRARY_CALLS_PLAN_H

#include "client/library/calls/array.h"
#include "protocol/spec.h"

/* Only the handle changes after it is made, so the rest needs no lock. */
struct fftd_plan {
    struct handle handle;
    fftd_client *client;
    struct spec spec;
    struct layout layout;
    struct arrays arrays;
};

#endif
