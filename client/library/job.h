/* A "run" request. */
#ifndef CLIENT_LIBRARY_JOB_H
#define CLIENT_LIBRARY_JOB_H

#include "client/library/request.h"
#include "protocol/spec.h"

struct job {
    struct request request; /* holds its plan, if it has one, as HELD_SUBJECT */
    struct spec spec;       /* sent when it has no plan */
    uint64_t rows;
    uint64_t input_offset, output_offset; /* in the buffers that it holds */
    bool timed;
    bool submitted; /* the caller knows its id */
    struct fftd_outcome outcome;
};

/* Checks the two ranges and makes a job that the call owns, not yet queued. NULL on failure. */
struct job *job_create(fftd_client *client, const struct spec *spec, const struct layout *layout,
                       const void *input, void *output);

/* The job that fftd_submit() gave this id. NULL, with FAULT_INVALID, if there is none. */
struct job *job_find(const fftd_client *client, uint64_t id);

#endif
