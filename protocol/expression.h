/* From an expression's text to its terms, with NumPy's rules for their types. */
#ifndef PROTOCOL_EXPRESSION_H
#define PROTOCOL_EXPRESSION_H

#include "protocol/fault.h"
#include "protocol/terms.h"

/* What a letter names. A scalar of DTYPE_NONE takes the precision of what it meets. */
struct expression_operand {
    uint32_t dtype;
    bool is_scalar;
    struct scalar value;
};

struct expression_source {
    const char *text; /* any bytes, with no terminator */
    size_t length;
    const struct expression_operand *operands;
    uint32_t operand_count;
    uint32_t output_dtype;
};

/* FAULT_INVALID names the place in the text, the limit, or the type that the output cannot take. */
int expression_parse(const struct expression_source *source, struct expression *expression,
                     struct fault *fault);

bool term_has(uint32_t code, enum term_trait traits);

/* Whether it only reads one array, which is then the first term's. */
static inline bool expression_is_array(const struct expression *expression)
{
    return expression->term_count == 1 && expression->terms[0].source == SOURCE_ARRAY;
}

#endif
