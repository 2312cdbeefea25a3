/* Filters and framed reductions of random signals, checked by direct sums. Clients share their
 * specs, so that their jobs can merge, but each has its own taps and window. */
#ifndef SOAK_CHAINS_H
#define SOAK_CHAINS_H

#include "tests/soak/programs/pipeline.h"

#define CHAIN_FRAME 64
#define CHAIN_GROUP 4

enum chain_kind {
    CHAIN_FILTER,      /* of floats */
    CHAIN_PARTITIONED, /* a filter that is longer than its block, so it has state on the device */
    CHAIN_SUMS,        /* of groups of frames of floats */
    CHAIN_SPECTRA,     /* the mean power of 8-bit IQ */
};

struct chain {
    enum chain_kind kind;
    struct fftd_spec spec;
    uint64_t sample_bytes;
    uint64_t taps;              /* 0 unless it is a filter */
    float weights[CHAIN_FRAME]; /* the taps, or the window */
    fftd_array *array;          /* of those, or NULL */
};

/* The samples from `start` up to `end` of the sequence that `seed` names. */
struct signal {
    uint64_t seed, start, end;
};

/* For jobs of `samples`, which fill whole groups of frames, or with 0 for a stream. */
void chain_open(struct chain *chain, struct session *session, enum chain_kind kind,
                uint64_t samples);
void chain_close(struct chain *chain, const struct session *session);

/* The chain must outlive it. */
struct recipe chain_recipe(struct chain *chain);

void chain_fill(const struct chain *chain, struct signal signal, void *input);

/* Checks the result that a piece's outcome describes, and returns the samples that it covers. A
 * wrong value ends the program. */
uint64_t chain_check(const struct chain *chain, struct signal signal,
                     const struct fftd_outcome *outcome, const void *output);

/* The samples that all the results of a signal of this length cover. */
uint64_t chain_coverage(const struct chain *chain, uint64_t length);

#endif
