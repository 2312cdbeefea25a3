/* One value of a discrete Fourier transform, summed by its definition in double precision. */
#ifndef BENCH_DIRECT_DFT_H
#define BENCH_DIRECT_DFT_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

#define DIRECT_DFT_AXES 3

enum direct_dft_form {
    DIRECT_DFT_REAL,
    DIRECT_DFT_COMPLEX,
    DIRECT_DFT_HALF /* the first n / 2 + 1 bins, on the last axis, of a real signal's spectrum */
};

struct direct_dft {
    uint64_t lengths[DIRECT_DFT_AXES];      /* 1 for the leading axes that are not needed */
    double complex *roots[DIRECT_DFT_AXES]; /* of unity */
    bool is_double;
    double *cosines; /* of i pi / 2n for the last axis, once direct_dct_prepare() has run */
};

/* Prepare once `lengths` and `is_double` are set. Any threads may then share it. */
void direct_dft_prepare(struct direct_dft *dft);
void direct_dft_release(struct direct_dft *dft);

/* How many samples of this form lie along the last axis. */
uint64_t direct_dft_width(const struct direct_dft *dft, enum direct_dft_form form);

/* The sum over j of array[j] * exp(sign * 2 pi i * j * point / lengths), unscaled. */
double complex direct_dft_at(const struct direct_dft *dft, const void *array,
                             enum direct_dft_form form, int sign,
                             const uint64_t point[DIRECT_DFT_AXES]);

/* The unscaled DCT-II of one real line at `point`, or with `is_inverse` its DCT-III. */
void direct_dct_prepare(struct direct_dft *dft);
double direct_dct_at(const struct direct_dft *dft, const void *line, bool is_inverse,
                     uint64_t point);

/* Sample `index` of an array. */
double complex direct_dft_sample(const struct direct_dft *dft, const void *array,
                                 enum direct_dft_form form, uint64_t index);

#endif
