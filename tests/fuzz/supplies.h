/* What a well-behaved client makes before its jobs. Each call waits for its reply, and fails the
 * test if that is an error. Those that give a number give the new handle. */
#ifndef FUZZ_SUPPLIES_H
#define FUZZ_SUPPLIES_H

#include "protocol/dtype.h"
#include "tests/fuzz/talk.h"

/* The talk then hears of completions too. The caller closes the returned memfd. */
int supply_ring(struct talk *talk);

/* The caller unmaps `*memory`. */
uint64_t supply_buffer(struct talk *talk, size_t bytes, char **memory);

uint64_t supply_array(struct talk *talk, uint32_t dtype, uint64_t count);
uint64_t supply_plan(struct talk *talk, const char *spec);

/* `filter` and `tuning` may be 0. */
uint64_t supply_stream(struct talk *talk, const char *spec, uint64_t filter, uint64_t tuning);

#endif
