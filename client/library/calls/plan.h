/* A spec that the daemon has prepared, and that jobs name by its handle. */
#ifndef CLIENT_LIBRARY_CALLS_PLAN_H
#define CLIENT_LIBRARY_CALLS_PLAN_H

#include "client/library/calls/array.h"
#include "protocol/spec_codec.h"

/* Only the handle changes after it is made, so the rest needs no lock. */
struct fftd_plan {
    struct handle handle;
    fftd_client *client;
    struct spec spec;
    struct layout layout;
    struct arrays arrays;
};

/* The keys of the request that creates it. */
static inline void plan_write(const struct request *request, struct writer *writer)
{
    const fftd_plan *plan = (const fftd_plan *)request->held[HELD_SUBJECT];
    writer_u64(writer, "handle", plan->handle.number);
    spec_encode(&plan->spec, writer);
}

#endif
