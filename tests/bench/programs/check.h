/* Checks a workload's results, with no code of the product's. A wrong one ends the program. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include "tests/bench/programs/workload.h"

struct check {
    /* Checks every value in every output. */
    void (*all)(struct check *check);
    /* These two go around each job, since the next one overwrites its result. They touch only a
     * few values, so they are quick enough to lie within the timing. */
    void (*poison_spots)(struct check *check, uint64_t buffer);
    void (*spots)(struct check *check, uint64_t buffer);
    void (*destroy)(struct check *check);

    uint64_t checked;   /* transforms, spectra or convolutions, by all() */
    double worst_error; /* relative to a typical value */
};

/* Takes an open workload, which must outlive it. Ends the program if it has no reference for the
 * spec. */
struct check *check_create(const struct workload *workload);

/* For fft, ifft and rfft over the trailing axes, without padding or cropping, and for the DCT-II of
 * rows. */
struct check *check_transforms_create(const struct workload *workload);

/* For the mean power of the frames that framing.h describes: those of each buffer, or in a stream
 * those of all the buffers. */
struct check *check_spectra_create(const struct workload *workload);

/* For one row of real floats and the taps that workload_tap() gives. */
struct check *check_convolutions_create(const struct workload *workload);

/* Prints `"checked": N, "worst_error": X` into an open JSON object. */
void check_print(const struct check *check);

#endif
