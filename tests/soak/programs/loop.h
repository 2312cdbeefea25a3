/* An episode on device arrays. Rows are rotated, a sample at a time, by a phase ramp between two
 * FFTs, so one job that is lost, repeated or out of order moves every value. */
#ifndef SOAK_LOOP_H
#define SOAK_LOOP_H

#include "tests/soak/programs/session.h"

void loop_run(struct session *session, const struct episode *episode, uint64_t rows);

#endif
