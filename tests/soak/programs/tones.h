/* Rows of a random tone plus a random impulse. Signal and spectrum both have a closed form with no
 * zeros, so every value of a result is checked without a second FFT. */
#ifndef SOAK_TONES_H
#define SOAK_TONES_H

#include <complex.h>
#include <fftd.h>
#include <stdbool.h>

struct tones {
    uint32_t transform; /* fftd_transform, with norm=ortho */
    bool is_double;
    uint64_t length;
    double complex *roots; /* made on first use, and kept */
};

struct fftd_spec tones_spec(const struct tones *tones, uint64_t rows);

/* The seed chooses each row's tone and impulse. A wrong value ends the program. */
void tones_fill(struct tones *tones, uint64_t seed, uint64_t rows, void *input);
void tones_check(struct tones *tones, uint64_t seed, uint64_t rows, const void *output);

#endif
