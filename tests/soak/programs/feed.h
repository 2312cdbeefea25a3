/* An episode of one stream's pieces. Every sample must get its result, or lie in a gap that the
 * loss of a daemon explains. */
#ifndef SOAK_FEED_H
#define SOAK_FEED_H

#include "tests/soak/programs/chains.h"

/* The pieces all have `most_samples`, or else are cut at random. */
void feed_run(struct session *session, const struct episode *episode, const struct chain *chain,
              uint64_t most_samples);

#endif
