/* The steps of a conversation that concern device arrays. */
#ifndef FUZZ_DEVICE_STEPS_H
#define FUZZ_DEVICE_STEPS_H

#include "tests/fuzz/steps.h"

void device_steps_begin(struct talk *opened, struct choices *given);
void device_steps_take_one(void);

#endif
