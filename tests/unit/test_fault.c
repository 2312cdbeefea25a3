#include "protocol/common/macros.h"
#include "protocol/common/text.h"
#include "tests/unit/unit.h"

UNIT_TEST(every_code_has_a_name_that_reads_back)
{
    for (int code = FAULT_NONE + 1; code < FAULT_CODE_COUNT; code++)
        assert_int_equal(fault_from_name(fault_name(code), strlen(fault_name(code))), code);
    assert_string_equal(fault_name(-1), "unknown");
    assert_string_equal(fault_name(FAULT_CODE_COUNT), "unknown");
}

UNIT_TEST(other_names_never_read_as_success)
{
    static const char *const names[] = { "ok", "", "bus", "busy!", "from_a_later_release" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(fault_from_name(names[i], strlen(names[i])), FAULT_FAILED);
}

UNIT_TEST(a_message_may_quote_itself)
{
    struct fault fault;
    fault_set(&fault, FAULT_INVALID, "offset: %d", 3);
    assert_int_equal(fault_set(&fault, FAULT_LIMIT, "input: %s", fault.message), FAULT_LIMIT);
    assert_string_equal(fault.message, "input: offset: 3");
}

UNIT_TEST(a_long_message_is_cut)
{
    struct fault fault;
    fault_set(&fault, FAULT_FAILED, "%1000d", 1);
    assert_int_equal(strlen(fault.message), sizeof fault.message - 1);
}

UNIT_TEST(only_printable_utf8_is_copied)
{
    static const struct {
        const char *text, *copy;
    } cases[] = {
        { "\xc3\xa9 \xe2\x82\xac \xf0\x9f\x93\xa1", "\xc3\xa9 \xe2\x82\xac \xf0\x9f\x93\xa1" },
        { "a\nb\x1b[0m\x7f", "a?b?[0m?" },
        { "\xc2\x85", "??" },                     /* a control character */
        { "\xe2\x80\xa8", "???" },                /* a line separator */
        { "\xe2\x80\xae\xe2\x80\xac", "??????" }, /* right-to-left, and its end */
        { "\xc0\xaf", "??" },                     /* overlong */
        { "\xed\xa0\x80", "???" },                /* a surrogate */
        { "\xf4\x90\x80\x80", "????" },           /* past the last code point */
        { "\xe2\x82", "??" },                     /* cut short */
        { "\xe2x\xff", "?x?" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char copy[32];
        text_copy_printable(copy, sizeof copy, cases[i].text, strlen(cases[i].text));
        assert_string_equal(copy, cases[i].copy);
    }
}

UNIT_TEST(a_copy_never_ends_within_a_character)
{
    char copy[4];
    text_copy_printable(copy, sizeof copy, "a\xe2\x82\xac", 4);
    assert_string_equal(copy, "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_has_a_name_that_reads_back),
        cmocka_unit_test(other_names_never_read_as_success),
        cmocka_unit_test(a_message_may_quote_itself),
        cmocka_unit_test(a_long_message_is_cut),
        cmocka_unit_test(only_printable_utf8_is_copied),
        cmocka_unit_test(a_copy_never_ends_within_a_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
