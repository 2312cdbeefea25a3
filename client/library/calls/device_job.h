/* Jobs on device arrays: a "run", a "copy" or "steps". The keys that name the arrays are drafted
 * first, with no lock. The job then keeps them encoded, and so needs nothing of the caller's. */
#ifndef CLIENT_LIBRARY_CALLS_DEVICE_JOB_H
#define CLIENT_LIBRARY_CALLS_DEVICE_JOB_H

#include "client/library/calls/device_array.h"
#include "client/library/calls/job.h"

enum device_op { DEVICE_RUN, DEVICE_COPY, DEVICE_STEPS };

struct draft {
    fftd_client *client;
    struct writer writer;
    struct handle **handles; /* that the keys name */
    unsigned count;
};

/* `handles` needs room for one at each draft_view() and draft_array(). */
void draft_begin(struct draft *draft, fftd_client *client, struct handle **handles);
void draft_release(struct draft *draft);

/* Each adds a key unless the array is NULL. It refuses one of another client, naming `field`. */
int draft_view(struct draft *draft, const char *key, const char *field,
               const fftd_device_array *array);
int draft_array(struct draft *draft, const char *key, const char *field, fftd_array *array);

/* Adds the `device_` members of a caller's job, of which there are up to DRAFT_JOB_HANDLES. */
#define DRAFT_JOB_HANDLES 3
int draft_job(struct draft *draft, const struct fftd_job *order);

/* Like job_create_of_kind(); `layout` gives the sizes of the sides that `order` has on the host.
 * The job has the next sequence number, so the caller must queue it before the lock drops. */
struct job *device_job_create(enum device_op op, const struct draft *draft,
                              const struct fftd_job *order, struct layout layout);

#endif
