/* Checks a few elements of a job's output against the sum that defines the transform, cheaply
 * enough to follow every job of a benchmark. */
#ifndef FFTCTL_SPOT_CHECK_H
#define FFTCTL_SPOT_CHECK_H

#include <complex.h>
#include <fftd.h>
#include <stdbool.h>

#define SPOT_COUNT 8

struct spot_check {
    uint32_t dtype; /* of the output */
    struct spot {
        uint64_t element;
        double complex expected;
        double tolerance;
    } spots[SPOT_COUNT];
};

/* Whether it knows the result: a plain FFT in single or double precision, with no other stage.
 * `spec` comes from fftd_spec_parse(). */
bool spot_check_covers(const struct fftd_spec *spec);

/* Picks the first element, the last, and others by erand48(). The output must not be empty. */
void spot_check_prepare(struct spot_check *check, const struct fftd_spec *spec,
                        const struct fftd_layout *layout, const void *input,
                        unsigned short seed[3]);

/* Spoils the checked elements, so that an earlier job's result cannot pass. */
void spot_check_poison(const struct spot_check *check, void *output);

/* Returns 0, or reports the first wrong element and returns EXIT_FAILURE. */
int spot_check_verify(const struct spot_check *check, const void *output);

#endif
