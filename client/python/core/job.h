/* A job in flight. libfftd and this module write its id and its outcome, so both are true wherever
 * Ctrl-C strikes. A connection's `jobs` map each job's context, which is its address, to the job.
 */
#ifndef CLIENT_PYTHON_CORE_JOB_H
#define CLIENT_PYTHON_CORE_JOB_H

#include <Python.h>
#include <fftd.h>

struct job {
    PyObject base;
    PyObject *memory; /* what it keeps from reuse */
    uint64_t id;
    struct fftd_outcome outcome;
    char is_awaited; /* its own wait took the outcome, and not the collector */
};

/* Returns 0, or -1 with an exception set. */
int job_add_to(PyObject *module);

/* `type` is a subclass of Job. Takes the reference to `memory`, which may be NULL after a failure.
 */
struct job *job_create(PyObject *type, PyObject *memory);

/* Submits `order` unless `plan` is NULL, and waits without the GIL. Returns libfftd's code, or -1
 * if a signal's handler raised an exception. */
int job_run(struct job *job, fftd_client *client, fftd_plan *plan, const struct fftd_job *order);

#endif
