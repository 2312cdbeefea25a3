/* An expression as a list of terms for a stack machine, whose top value is kept apart. An operator
 * whose last argument is an operand reads that itself, so `a * b + c` never uses the stack:
 *
 *     a * b + c          LOAD a, MULTIPLY b, ADD c
 *     a / (b + c)        LOAD a, LOAD b, ADD c, DIVIDE */
#ifndef PROTOCOL_TERMS_H
#define PROTOCOL_TERMS_H

#include <stdbool.h>
#include <stdint.h>

#define EXPRESSION_MOST_OPERANDS 16
#define EXPRESSION_MOST_TERMS 64
#define EXPRESSION_MOST_DEPTH 16
#define EXPRESSION_MOST_BYTES 1024
/* At most two in three terms are leaves, as in nested calls of `where`. */
#define EXPRESSION_MOST_SCALARS (2 * EXPRESSION_MOST_TERMS / 3 + 1)

enum term_trait {
    TERM_COMPARES = 1 << 0,
    TERM_GIVES_REAL = 1 << 1,
    TERM_TAKES_REAL = 1 << 2,
    TERM_IS_SLOW = 1 << 3,
};

/* X(ID, its name or symbol, arguments, precedence between its arguments or 0, traits) */
/* clang-format off */
#define FOR_EACH_TERM(X)                                                                           \
    X(LOAD,          "",        0, 0, 0)                                                           \
    X(LESS_EQUAL,    "<=",      2, 1, TERM_COMPARES | TERM_TAKES_REAL)                             \
    X(GREATER_EQUAL, ">=",      2, 1, TERM_COMPARES | TERM_TAKES_REAL)                             \
    X(LESS,          "<",       2, 1, TERM_COMPARES | TERM_TAKES_REAL)                             \
    X(GREATER,       ">",       2, 1, TERM_COMPARES | TERM_TAKES_REAL)                             \
    X(EQUAL,         "==",      2, 1, TERM_COMPARES)                                               \
    X(UNEQUAL,       "!=",      2, 1, TERM_COMPARES)                                               \
    X(ADD,           "+",       2, 2, 0)                                                           \
    X(SUBTRACT,      "-",       2, 2, 0)                                                           \
    X(MULTIPLY,      "*",       2, 3, 0)                                                           \
    X(DIVIDE,        "/",       2, 3, TERM_IS_SLOW)                                                \
    X(NEGATE,        "-",       1, 0, 0)                                                           \
    X(CONJ,          "conj",    1, 0, 0)                                                           \
    X(REAL,          "real",    1, 0, TERM_GIVES_REAL)                                             \
    X(IMAG,          "imag",    1, 0, TERM_GIVES_REAL)                                             \
    X(ABS,           "abs",     1, 0, TERM_GIVES_REAL | TERM_IS_SLOW)                              \
    X(ANGLE,         "angle",   1, 0, TERM_GIVES_REAL | TERM_IS_SLOW)                              \
    X(SQRT,          "sqrt",    1, 0, TERM_IS_SLOW)                                                \
    X(EXP,           "exp",     1, 0, TERM_IS_SLOW)                                                \
    X(LOG,           "log",     1, 0, TERM_IS_SLOW)                                                \
    X(MINIMUM,       "minimum", 2, 0, TERM_TAKES_REAL)                                             \
    X(MAXIMUM,       "maximum", 2, 0, TERM_TAKES_REAL)                                             \
    X(WHERE,         "where",   3, 0, 0)
/* clang-format on */

#define TERM_ENUMERATOR(id, ...) TERM_##id,
enum term_code { FOR_EACH_TERM(TERM_ENUMERATOR) TERM_CODE_COUNT };

/* Where a term finds its last argument. */
enum term_source { SOURCE_TOP, SOURCE_POPPED, SOURCE_ARRAY, SOURCE_SCALAR };

struct __attribute__((aligned(8))) term {
    uint8_t code;
    uint8_t source, index; /* of the array or the scalar */
    uint8_t depth;         /* the values on the stack before it, with the top */
    bool takes_complex, gives_complex;
    bool is_single; /* its result is rounded, if the machine has double precision */
};

struct scalar {
    double re, im;
};

/* The type in which to round a pair of doubles. GCC 12's vectoriser drops plain casts. */
#ifdef __CUDACC__
typedef float rounded;
#else
typedef volatile float rounded;
#endif

struct expression {
    uint32_t term_count;
    bool has_double, has_complex; /* in any term */
    struct term terms[EXPRESSION_MOST_TERMS];
    struct scalar scalars[EXPRESSION_MOST_SCALARS];
};

#endif
