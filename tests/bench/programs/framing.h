/* The frames of a spectrometer on unsigned 8-bit IQ with a Hann window, in double precision. */
#ifndef BENCH_FRAMING_H
#define BENCH_FRAMING_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

struct framing {
    /* Set by the caller; a hop or taps of 0 means the default. */
    uint64_t samples, points, hop, taps;
    double offset;
    bool removes_mean;

    uint64_t frames;
    double *weights;
};

/* Any threads may share it once it is prepared. */
void framing_prepare(struct framing *framing);
void framing_release(struct framing *framing);

/* Writes the `points` values of frame `index`. */
void framing_cut(const struct framing *framing, const void *signal, uint64_t index,
                 double complex *frame);

#endif
