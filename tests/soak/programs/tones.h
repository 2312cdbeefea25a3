/* Rows of a random tone plus a random impulse. Signal and spectrum both have a closed form with no
 * zeros, so every value of a result is checked without a second FFT. */
#ifndef SOAK_TONES_H
#define SOAK_TONES_H

#include <complex.h>

#include "tests/soak/programs/pipeline.h"

struct tones {
    uint32_t transform; /* fftd_transform, with norm=ortho */
    bool is_double;
    uint64_t length;
    double complex *roots; /* made on first use, and kept */
};

/* For jobs of up to `rows`. The tones must outlive it. */
struct recipe tones_recipe(struct tones *tones, uint64_t rows);

#endif
