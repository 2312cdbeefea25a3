/* Expressions from choices. Most are well formed. */
#ifndef FUZZ_EXPRESSIONS_H
#define FUZZ_EXPRESSIONS_H

#include "tests/fuzz/support.h"

struct expression_text {
    char text[1100]; /* a little over the limit */
};

struct expression_text expression_choose(struct choices *choices, unsigned operands);

#endif
