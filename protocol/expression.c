#include "protocol/expression.h"

#include <string.h>

#include "protocol/common/text.h"
#include "protocol/dtype.h"

#define TERM_ROW(id, ...) { __VA_ARGS__ },
static const struct {
    const char *name;
    uint8_t arguments, precedence, traits;
} rows[TERM_CODE_COUNT] = { FOR_EACH_TERM(TERM_ROW) };

#define UNARY_PRECEDENCE 4

bool term_has(uint32_t code, enum term_trait traits)
{
    return rows[code].traits & traits;
}

enum precision { PRECISION_ANY, PRECISION_SINGLE, PRECISION_DOUBLE };

/* One on the machine's stack. */
struct value {
    enum precision precision;
    bool is_complex, is_truth;
    struct term *last; /* which gives it */
};

struct parser {
    const struct expression_source *source;
    struct expression *expression;
    struct fault *fault;
    char text[EXPRESSION_MOST_BYTES + 1];
    const char *next;
    unsigned terms, scalars, nesting, depth;
    struct value stack[EXPRESSION_MOST_DEPTH];
};

static int refuse(const struct parser *parser, const char *problem)
{
    return fault_set(parser->fault, FAULT_INVALID, "expression: %s, at byte %td%s%.20s%s", problem,
                     parser->next - parser->text, *parser->next ? " (\"" : "", parser->next,
                     *parser->next ? "\")" : "");
}

static int exceed(const struct parser *parser, const char *what, int most)
{
    return fault_set(parser->fault, FAULT_INVALID, "expression: has over %d %s", most, what);
}

static int count_term(struct parser *parser)
{
    return ++parser->terms > EXPRESSION_MOST_TERMS ? exceed(parser, "terms", EXPRESSION_MOST_TERMS)
                                                   : 0;
}

static void make_single(struct expression *expression, struct term *term)
{
    term->is_single = true;
    if (term->code == TERM_LOAD && term->source == SOURCE_SCALAR) {
        struct scalar *scalar = &expression->scalars[term->index];
        rounded re = (float)scalar->re, im = (float)scalar->im;
        *scalar = (struct scalar){ re, im };
    }
}

static void push(struct parser *parser, struct term *term, struct value value)
{
    struct expression *expression = parser->expression;
    term->gives_complex = value.is_complex;
    if (value.precision == PRECISION_SINGLE)
        make_single(expression, term);
    expression->has_double |= value.precision == PRECISION_DOUBLE;
    expression->has_complex |= value.is_complex;
    value.last = term;
    parser->stack[parser->depth++] = value;
}

static int add_leaf(struct parser *parser, const struct expression_operand *operand, size_t index)
{
    struct expression *expression = parser->expression;
    if (count_term(parser))
        return FAULT_INVALID;
    if (parser->depth == EXPRESSION_MOST_DEPTH)
        return exceed(parser, "values that wait for an operator", EXPRESSION_MOST_DEPTH);
    if (operand->is_scalar && parser->scalars == EXPRESSION_MOST_SCALARS)
        return exceed(parser, "terms", EXPRESSION_MOST_TERMS); /* once their operators have come */
    struct value value = { .is_complex = operand->value.im != 0 };
    if (operand->dtype) {
        value.precision = dtype_is_double(operand->dtype) ? PRECISION_DOUBLE : PRECISION_SINGLE;
        value.is_complex = dtype_is_complex(operand->dtype);
    }
    if (operand->is_scalar)
        expression->scalars[index = parser->scalars++] = operand->value;
    struct term *term = &expression->terms[expression->term_count++];
    *term = (struct term){ .code = TERM_LOAD,
                           .source = operand->is_scalar ? SOURCE_SCALAR : SOURCE_ARRAY,
                           .index = (uint8_t)index,
                           .depth = (uint8_t)parser->depth };
    push(parser, term, value);
    return 0;
}

/* The type that these values are all converted to. */
static struct value promote(struct expression *expression, struct value *values, unsigned count)
{
    struct value common = { .is_truth = true };
    for (const struct value *value = values; value < values + count; value++) {
        common.precision =
            value->precision > common.precision ? value->precision : common.precision;
        common.is_complex |= value->is_complex;
        common.is_truth &= value->is_truth;
    }
    for (const struct value *value = values; value < values + count; value++)
        if (common.precision == PRECISION_SINGLE)
            make_single(expression, value->last);
    return common;
}

static int add_operator(struct parser *parser, enum term_code code)
{
    struct expression *expression = parser->expression;
    unsigned count = rows[code].arguments, conditions = code == TERM_WHERE;
    struct value *arguments = &parser->stack[parser->depth - count];
    struct value result = promote(expression, arguments + conditions, count - conditions);
    if (count_term(parser))
        return FAULT_INVALID;
    if (result.is_complex && term_has(code, TERM_TAKES_REAL))
        return fault_set(parser->fault, FAULT_INVALID, "expression: %s takes no complex values",
                         rows[code].name);
    struct term *term = arguments[count - 1].last;
    if (count == 1 || term->code != TERM_LOAD) {
        term = &expression->terms[expression->term_count++];
        *term = (struct term){ .source = count == 1 ? SOURCE_TOP : SOURCE_POPPED,
                               .depth = (uint8_t)parser->depth };
    }
    term->code = (uint8_t)code;
    term->is_single = false;
    term->takes_complex = result.is_complex;
    result.is_complex &= !term_has(code, TERM_COMPARES | TERM_GIVES_REAL);
    result.is_truth = term_has(code, TERM_COMPARES) || (conditions && result.is_truth);
    if (term_has(code, TERM_COMPARES))
        result.precision = PRECISION_SINGLE;
    parser->depth -= count;
    push(parser, term, result);
    return 0;
}

static void skip_spaces(struct parser *parser)
{
    parser->next += strspn(parser->next, " \t\r\n");
}

static bool take(struct parser *parser, const char *token)
{
    skip_spaces(parser);
    bool is_there = strncmp(parser->next, token, strlen(token)) == 0;
    parser->next += is_there ? strlen(token) : 0;
    return is_there;
}

static int parse_number(struct parser *parser)
{
    char *end;
    double number = text_read_real(parser->next, &end);
    if (end == parser->next)
        return refuse(parser, "a value is missing");
    bool is_imaginary = *end == 'j';
    parser->next = end + is_imaginary;
    struct expression_operand operand = { .is_scalar = true };
    *(is_imaginary ? &operand.value.im : &operand.value.re) = number;
    if (add_leaf(parser, &operand, 0))
        return FAULT_INVALID;
    struct value *value = &parser->stack[parser->depth - 1];
    value->last->gives_complex = value->is_complex = is_imaginary; /* even 0j */
    parser->expression->has_complex |= is_imaginary;
    return 0;
}

/* NOLINTBEGIN(misc-no-recursion): parse_from() bounds the nesting */
static int parse_from(struct parser *parser, unsigned precedence);

static int parse_arguments(struct parser *parser, unsigned count)
{
    for (unsigned i = 1; i <= count; i++) {
        if (parse_from(parser, 1))
            return parser->fault->code;
        if (!take(parser, i < count ? "," : ")"))
            return refuse(parser, i < count ? "an argument is missing" : "\")\" is missing");
    }
    return 0;
}

static int parse_name(struct parser *parser, size_t length)
{
    const struct expression_source *source = parser->source;
    size_t letter = (size_t)(*parser->next - 'a');
    if (length == 1 && letter >= source->operand_count)
        return refuse(parser, "no operand has this letter");
    if (length == 1) {
        parser->next++;
        return add_leaf(parser, &source->operands[letter], letter);
    }
    for (enum term_code code = 0; code < TERM_CODE_COUNT; code++) {
        if (strlen(rows[code].name) != length || !take(parser, rows[code].name))
            continue;
        if (!take(parser, "("))
            return refuse(parser, "\"(\" is missing");
        return parse_arguments(parser, rows[code].arguments) ? parser->fault->code
                                                             : add_operator(parser, code);
    }
    return refuse(parser, "there is no such function");
}

static int parse_value(struct parser *parser)
{
    if (take(parser, "("))
        return parse_arguments(parser, 1);
    if (take(parser, "-"))
        return parse_from(parser, UNARY_PRECEDENCE) ? parser->fault->code
                                                    : add_operator(parser, TERM_NEGATE);
    size_t length = strspn(parser->next, "abcdefghijklmnopqrstuvwxyz");
    if (length > 0)
        return parse_name(parser, length);
    return strspn(parser->next, "0123456789.") ? parse_number(parser)
                                               : refuse(parser, "a value is missing");
}

/* The next operator, if it binds at least so tightly; else TERM_LOAD. */
static enum term_code take_operator(struct parser *parser, unsigned precedence)
{
    for (enum term_code code = 0; code < TERM_CODE_COUNT; code++)
        if (rows[code].precedence >= precedence && take(parser, rows[code].name))
            return code;
    return TERM_LOAD;
}

static int parse_from(struct parser *parser, unsigned precedence)
{
    if (++parser->nesting > 2 * EXPRESSION_MOST_TERMS)
        return exceed(parser, "levels of nesting", 2 * EXPRESSION_MOST_TERMS);
    if (parse_value(parser))
        return parser->fault->code;
    bool has_compared = false;
    for (enum term_code code; (code = take_operator(parser, precedence)) != TERM_LOAD;) {
        if (has_compared) /* C and Python read `a < b < c` in different ways */
            return refuse(parser, "comparisons in a row need parentheses");
        has_compared = term_has(code, TERM_COMPARES);
        if (parse_from(parser, rows[code].precedence + 1U) || add_operator(parser, code))
            return parser->fault->code;
    }
    parser->nesting--;
    return 0;
}
/* NOLINTEND(misc-no-recursion) */

static int check_output(const struct parser *parser)
{
    struct expression *expression = parser->expression;
    const struct value *result = &parser->stack[0];
    uint32_t dtype = parser->source->output_dtype;
    if (expression_is_array(expression) &&
        parser->source->operands[expression->terms[0].index].dtype == dtype)
        return 0;
    if (!dtype_is_computed(dtype) && !(dtype == DTYPE_U8 && result->is_truth))
        return fault_set(parser->fault, FAULT_INVALID,
                         "device_output: an array of %s takes only a copy%s", dtype_names[dtype],
                         dtype == DTYPE_U8 ? " or a comparison" : "");
    if (result->is_complex && !dtype_is_complex(dtype))
        return fault_set(parser->fault, FAULT_INVALID,
                         "device_output: is of %s, and the result is complex", dtype_names[dtype]);
    expression->has_double |= result->precision == PRECISION_ANY && dtype_is_double(dtype);
    return 0;
}

static int check_scalars(const struct expression_source *source, struct fault *fault)
{
    for (uint32_t i = 0; i < source->operand_count; i++) {
        const struct expression_operand *operand = &source->operands[i];
        if (operand->dtype && !dtype_is_complex(operand->dtype) && operand->value.im != 0)
            return fault_set(fault, FAULT_INVALID, "operands: %c is of %s, and has an imag",
                             'a' + i, dtype_names[operand->dtype]);
    }
    return 0;
}

int expression_parse(const struct expression_source *source, struct expression *expression,
                     struct fault *fault)
{
    struct parser parser = { .source = source, .expression = expression, .fault = fault };
    expression->term_count = 0;
    expression->has_double = expression->has_complex = false;
    if (source->length > EXPRESSION_MOST_BYTES)
        return exceed(&parser, "bytes", EXPRESSION_MOST_BYTES);
    if (source->length > 0)
        memcpy(parser.text, source->text, source->length);
    parser.next = parser.text;
    if (check_scalars(source, fault) || parse_from(&parser, 1))
        return fault->code;
    skip_spaces(&parser);
    if (parser.next != parser.text + source->length)
        return refuse(&parser, "an operator is missing");
    return check_output(&parser);
}
