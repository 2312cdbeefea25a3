/* A whole job, summed by the definition of the DFT in double precision. */
#ifndef TESTS_LIBRARY_REFERENCE_H
#define TESTS_LIBRARY_REFERENCE_H

#include <fftd.h>
#include <stdbool.h>

/* Whether every sample of `output` is right. The spec must list its axes and lengths, as one from
 * fftd_spec_parse() does. */
bool reference_matches(const struct fftd_spec *spec, const void *input, const void *output);

#endif
