/* cmocka, after the headers that it needs, and checks that the unit tests share. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "protocol/fault.h"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

/* Fails unless `result` and the fault both have this code, and the message contains `words`. */
static inline void assert_fault(int result, const struct fault *fault, int code, const char *words)
{
    if (result != code)
        fail_msg("got %s, and not %s with \"%s\"", fault_name(result), fault_name(code), words);
    assert_int_equal(fault->code, code);
    if (!strstr(fault->message, words))
        fail_msg("\"%s\" lacks \"%s\"", fault->message, words);
}

#endif
