/* Filters and streams of random signals, checked by direct sums. Each call makes what it needs,
 * runs a few jobs one by one, and frees it all. */
#ifndef SOAK_FILTERS_H
#define SOAK_FILTERS_H

#include "tests/soak/programs/session.h"

void filters_run_jobs(struct session *session);
void filters_run_stream(struct session *session);

/* A stream whose rows are the sums of groups of frames. */
void filters_run_sums(struct session *session);

#endif
