/* Decides where an execution of a plan runs, and runs it if that is the daemon. */
#ifndef CLIENT_FFTW_SERVE_H
#define CLIENT_FFTW_SERVE_H

#include "client/fftw/plans.h"

/* FFTW's run of a call, while it is timed. */
struct cpu_run {
    bool is_timed;
    uint64_t key, start_ns;
};

/* Returns true if the daemon has answered. Otherwise the input is as it was, whatever failed: have
 * FFTW run the call, and then call serve_end(). */
bool serve_begin(const struct job *job, void *input, void *output, struct cpu_run *run);
void serve_end(const struct cpu_run *run);

/* For the report: an execution of a plan that has no job. */
void serve_count_unsupported(void);

#endif
