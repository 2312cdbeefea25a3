/* The program holds FFTW's own plans, so all of FFTW's other calls work on them. This table says
 * which of them also have a job. It has no lock: threads that execute share nothing writable. */
#ifndef CLIENT_FFTW_PLANS_H
#define CLIENT_FFTW_PLANS_H

#include "client/fftw/problem.h"

struct planned {
    struct job job;
    void *input, *output; /* that the planner was given */
};

/* Takes what FFTW's planner returned, which may be NULL, and returns it. */
void *plans_add(void *plan, const struct problem *problem);
/* Call it before FFTW destroys the plan. */
void plans_remove(const void *plan);
/* NULL for a plan that always runs on the CPU. */
const struct planned *plans_find(const void *plan);

#endif
