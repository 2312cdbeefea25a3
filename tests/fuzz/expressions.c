#include "tests/fuzz/expressions.h"

#include <string.h>

#include "protocol/common/macros.h"

#define MOST_DEPTH 20

/* Each _ is an argument, and @ an operand. */
static const char *const forms[] = {
    "@",
    "@",
    "@",
    "@",
    "@",
    "@",
    "@",
    "@",
    "2",
    "0.5",
    "1e-3",
    "2j",
    "_ + _",
    "_ - _",
    "_ * _",
    "_ / _",
    "-_",
    "(_)",
    "(_ < _)",
    "(_ >= _)",
    "(_ == _)",
    "(_ != _)",
    "conj(_)",
    "real(_)",
    "imag(_)",
    "abs(_)",
    "angle(_)",
    "sqrt(_)",
    "exp(_)",
    "log(_)",
    "minimum(_, _)",
    "maximum(_, _)",
    "where(_, _, _)",
};

struct growth {
    struct expression_text made;
    size_t length;
    unsigned operands;
    struct choices *choices;
};

/* NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it */
static void grow(struct growth *growth, unsigned depth)
{
    const char *form = forms[depth < MOST_DEPTH ? choose(growth->choices, COUNT_OF(forms)) : 0];
    for (; *form && growth->length < sizeof growth->made.text - 1; form++) {
        if (*form == '_')
            grow(growth, depth + 1);
        else if (*form == '@')
            growth->made.text[growth->length++] =
                (char)('a' + choose(growth->choices, growth->operands ? growth->operands : 1));
        else
            growth->made.text[growth->length++] = *form;
    }
}

struct expression_text expression_choose(struct choices *choices, unsigned operands)
{
    struct growth growth = { .operands = operands, .choices = choices };
    if (choose_rarely(choices, 32)) {
        const uint8_t *bytes = choose_bytes(choices, &growth.length);
        memcpy(growth.made.text, bytes, growth.length);
    } else {
        grow(&growth, 0);
    }
    return growth.made;
}
