/* Specs from choices. Most are valid and small. */
#ifndef FUZZ_SPECS_H
#define FUZZ_SPECS_H

#include "protocol/spec.h"
#include "tests/fuzz/support.h"

/* It is not resolved. */
struct spec spec_choose(struct choices *choices, bool for_stream);

/* Whether a job of a resolved spec could take long. */
bool spec_is_heavy(const struct spec *spec);

#endif
