/* Checks the full convolution of a signal with a filter, all in complex floats, by direct sums.
 *
 * Some samples of each piece must equal their definition. And at one frequency, the output's
 * spectrum must be the product of the signal's and the filter's: that depends on every sample. */
#ifndef BENCH_CHECK_FILTER_H
#define BENCH_CHECK_FILTER_H

#include <complex.h>
#include <stdint.h>

/* Samples, the first of which has the index `first` in its signal. */
struct stretch {
    const float complex *samples;
    uint64_t first, count;
};

struct check_filter {
    /* Set by the caller. */
    struct stretch signal, taps;

    double complex *roots, product;
    uint64_t rounds;
    double worst_error; /* relative to a typical value */
};

void check_filter_prepare(struct check_filter *check);
void check_filter_release(struct check_filter *check);

/* Ends the program unless these pieces, in order, are the whole result. */
void check_filter_output(struct check_filter *check, const struct stretch *pieces, uint64_t count);

#endif
