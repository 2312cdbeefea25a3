/* A well-behaved client with a ring, whose jobs must all succeed and be right. */
#ifndef FUZZ_BYSTANDER_H
#define FUZZ_BYSTANDER_H

#include "tests/fuzz/talk.h"

/* Others that use it too can meet the bystander's jobs in a plan or a batch. */
#define BYSTANDER_SPEC "fft cf32 2x16"

struct bystander {
    struct talk talk;
    uint64_t buffer, plan;
    char *memory;
    float height; /* of the impulses of the job in flight */
};

/* It always has a job in flight, until it closes. */
void bystander_open(struct bystander *bystander);
void bystander_close(struct bystander *bystander);

/* Checks that job and all the rest of its buffer, and submits another. */
void bystander_go_on(struct bystander *bystander);

#endif
