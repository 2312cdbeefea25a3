/* Requests from choices. Most are valid, so that jobs run; some steps damage them. */
#ifndef FUZZ_STEPS_H
#define FUZZ_STEPS_H

#include "tests/fuzz/support.h"
#include "tests/fuzz/talk.h"

/* Greets the daemon, then takes steps until the choices run out or the daemon hangs up. */
void steps_play(struct talk *opened, struct choices *given, bool over_tcp);

#endif
