#ifndef PROTOCOL_SPEC_RULES_H
#define PROTOCOL_SPEC_RULES_H

#include "protocol/spec.h"

/* Refuses values that are out of range, whatever the other members hold. */
int spec_check_ranges(const struct spec *spec, struct fault *fault);

/* Refuses members that make no sense together. The axes must be resolved. */
int spec_check_combination(const struct spec *spec, struct fault *fault);

#endif
