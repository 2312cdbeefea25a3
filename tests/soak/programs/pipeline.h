/* An episode of jobs of one spec, each with new samples: submitted on a plan, or run one by one.
 * Some are cancelled, and some run in place. */
#ifndef SOAK_PIPELINE_H
#define SOAK_PIPELINE_H

#include "tests/soak/programs/session.h"

struct recipe {
    struct fftd_spec spec;
    uint64_t row_step; /* a job has a multiple of so many of the spec's rows; 0: it has no rows */
    void *context;
    /* The seed chooses the samples. A wrong value ends the program. */
    void (*fill)(void *context, uint64_t seed, uint64_t rows, void *input);
    void (*check)(void *context, uint64_t seed, uint64_t rows, const void *output);
};

void pipeline_run(struct session *session, const struct episode *episode,
                  const struct recipe *recipe);

#endif
