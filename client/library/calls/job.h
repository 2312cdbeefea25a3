/* A request with samples and an outcome: a "run", or the start of a piece or a device job. */
#ifndef CLIENT_LIBRARY_CALLS_JOB_H
#define CLIENT_LIBRARY_CALLS_JOB_H

#include "client/library/calls/array.h"

struct job {
    struct request request;  /* holds its plan, if it has one, as HELD_SUBJECT */
    const struct spec *spec; /* sent when it has no plan; the waiting call owns it */
    uint64_t rows;
    uint64_t priority, deadline; /* 0: none */
    bool timed;
    bool submitted; /* the caller knows its id */
    bool has_no_outcome;
    bool needs_no_daemon; /* it succeeds as it is submitted */
    struct fftd_outcome outcome;
};

/* Each checks the two ranges and makes a job that the call owns, not yet queued. NULL on failure.
 * The second makes a "run". */
struct job *job_create_of_kind(struct connection *connection, const struct request_kind *kind,
                               const struct layout *layout, const void *input, void *output);
struct job *job_create(fftd_client *client, const struct spec *spec, const struct layout *layout,
                       struct arrays arrays, const void *input, void *output);

/* The parts of a kind's `write` and `read` that all jobs share. */
void job_write(const struct request *request, struct writer *writer);
void job_read(struct request *request, const struct frame *frame);

/* job_write() with the keys that a "run" and a "copy" share; and that with the rest of a "run". */
void job_write_run_or_copy(const struct request *request, struct writer *writer);
void job_write_run(const struct request *request, struct writer *writer);

/* Refuses flags that are not `known`, and an unknown priority. It needs no lock. */
int job_check_order(uint64_t flags, uint64_t known, uint64_t priority);

/* Copies and checks a caller's job. It needs no lock. */
int job_read_order(struct fftd_job *order, const struct fftd_job *theirs);

/* Queues it, and leaves its outcome to fftd_wait(). `id` may be NULL. */
void job_submit(fftd_client *client, struct job *job, uint64_t flags, void *context, uint64_t *id);

/* Ends a call that has entered the client and tried to make a job, which is NULL if that failed. It
 * submits the job as `order` says, and returns the call's result. */
int job_submit_and_leave(fftd_client *client, struct job *job, const struct fftd_job *order,
                         uint64_t *id);

/* The job that job_submit() gave this id. NULL, with FAULT_INVALID, if there is none. */
struct job *job_find(const fftd_client *client, uint64_t id);

#endif
