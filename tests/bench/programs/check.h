/* Checks every transform of a workload by two kinds of direct sum, with no code of the product's.
 *
 * Random bins must equal the direct transform of the input: each depends on every input sample.
 * The direct inverse of the output must equal the input at a random sample: that depends on every
 * bin, so it finds one that is wrong, misplaced or still poisoned. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include "tests/bench/programs/workload.h"

struct check;

/* Takes an open workload, which must outlive it. Ends the program if it has no reference for the
 * spec: it knows fft, ifft and rfft over the trailing axes, without padding or cropping. */
struct check *check_create(const struct workload *workload);
void check_destroy(struct check *check);

/* Ends the program at a wrong result. Each call picks other samples. */
void check_outputs(struct check *check);

/* Prints `"checked": N, "worst_error": X` into an open JSON object: the transforms checked so far,
 * and their largest error relative to a typical value. */
void check_print(const struct check *check);

#endif
