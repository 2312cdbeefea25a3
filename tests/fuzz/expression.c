/* An input is the types of an expression's operands, and then its text or choices that spell one.
 * Whatever is accepted must be safe to interpret, since the kernels check nothing. */
#include "protocol/expression.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/dtype.h"
#include "tests/fuzz/expressions.h"

#define ARGUMENTS(id, name, arguments, ...) arguments,
static const unsigned argument_counts[] = { FOR_EACH_TERM(ARGUMENTS) };

static void check_source(const struct term *term, const struct expression_source *source)
{
    if (term->source == SOURCE_ARRAY)
        CHECK(term->index < source->operand_count && !source->operands[term->index].is_scalar);
    if (term->source == SOURCE_SCALAR)
        CHECK(term->index < EXPRESSION_MOST_SCALARS);
}

static void check_terms(const struct expression *expression, const struct expression_source *source)
{
    unsigned depth = 0;
    CHECK(expression->term_count >= 1 && expression->term_count <= EXPRESSION_MOST_TERMS);
    for (uint32_t i = 0; i < expression->term_count; i++) {
        const struct term *term = &expression->terms[i];
        CHECK(term->code < TERM_CODE_COUNT && term->depth == depth);
        CHECK(expression->has_complex || !(term->takes_complex || term->gives_complex));
        check_source(term, source);
        bool reads_operand = term->source == SOURCE_ARRAY || term->source == SOURCE_SCALAR;
        unsigned taken = term->code == TERM_LOAD ? 0 : argument_counts[term->code] - reads_operand;
        CHECK(taken <= depth);
        depth = depth - taken + 1;
        CHECK(depth <= EXPRESSION_MOST_DEPTH);
    }
    CHECK(depth == 1);
}

/* The text is an allocation of its own, so that reading a byte too many is seen. */
static void parse(struct expression_source source, const void *text, size_t length)
{
    struct expression expression;
    struct fault fault;
    char *copy = memcpy(malloc(length), text, length);
    source.text = copy;
    source.length = length;
    if (expression_parse(&source, &expression, &fault))
        check_fault(&fault);
    else
        check_terms(&expression, &source);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices choices = { data, size };
    struct expression_operand operands[EXPRESSION_MOST_OPERANDS];
    unsigned first = choose(&choices, 2 * (EXPRESSION_MOST_OPERANDS + 1));
    struct expression_source source = { .operands = operands,
                                        .operand_count = EXPRESSION_MOST_OPERANDS - first / 2,
                                        .output_dtype = 1 + choose(&choices, DTYPE_COUNT - 1) };
    for (int i = 0; i < EXPRESSION_MOST_OPERANDS; i++) {
        unsigned type = choose(&choices, 2 * DTYPE_COUNT);
        operands[i] = (struct expression_operand){ .dtype = type / 2,
                                                   .is_scalar = type % 2 || type == 0,
                                                   .value = { .re = 1, .im = type == 1 } };
    }
    if (first % 2) {
        struct expression_text made = expression_choose(&choices, source.operand_count);
        parse(source, made.text, strlen(made.text));
    } else {
        parse(source, choices.next, choices.left);
    }
    return 0;
}
