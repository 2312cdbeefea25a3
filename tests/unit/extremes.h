#ifndef TESTS_UNIT_EXTREMES_H
#define TESTS_UNIT_EXTREMES_H

#include "protocol/spec.h"

/* A spec that is not resolved, and often valid, with some of its sizes in the billions. */
struct spec draw_extreme_spec(void);

#endif
