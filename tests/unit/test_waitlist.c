/* Who gets a quota's room while a refused request keeps its place. */
#include "daemon/memory/waitlist.h"
#include "tests/unit/unit.h"

#define LIMIT 100

static struct waitlist list;
static uint64_t used, tickets;
static struct claim large, medium, small;

static int reset(void **state __attribute__((unused)))
{
    waitlist_init(&list);
    used = 0;
    large = medium = small = (struct claim){ 0 };
    return 0;
}

/* The ticket, or 0. No claim expires unless the test says so. */
static uint64_t ask(struct claim *own, uint64_t amount)
{
    if (!waitlist_has_room(&list, own, amount, used, LIMIT)) {
        waitlist_refused(&list, own, amount);
        own->expires_at = UINT64_MAX;
        return 0;
    }
    used += amount;
    waitlist_admitted(&list, own, amount, ++tickets);
    return tickets;
}

static void finish(uint64_t ticket, uint64_t amount)
{
    assert_true(ticket);
    used -= amount;
    waitlist_refunded(&list, amount, ticket);
}

UNIT_TEST(room_that_comes_free_is_kept_for_the_first_claim)
{
    uint64_t first = ask(&small, 30), second = ask(&small, 30);
    assert_false(ask(&large, 80));
    finish(first, 30);
    assert_false(ask(&small, 30));
    finish(second, 30);
    assert_false(ask(&small, 30));
    uint64_t served = ask(&large, 80);
    finish(served, 80);
    assert_true(ask(&small, 30));
}

UNIT_TEST(later_requests_pass_while_they_delay_nobody)
{
    uint64_t slow = ask(&medium, 50);
    assert_false(ask(&large, 80));
    for (int round = 0; round < 3; round++)
        finish(ask(&small, 20), 20);
    assert_true(ask(&small, 20));
    assert_false(ask(&small, 1));
    finish(slow, 50);
    assert_true(ask(&large, 80));
}

UNIT_TEST(an_old_request_that_stays_does_not_let_others_keep_the_claim_out)
{
    assert_true(ask(&medium, 10));
    uint64_t passing = ask(&small, 20);
    assert_false(ask(&large, 80));
    uint64_t later = ask(&small, 20);
    finish(passing, 20);
    finish(later, 20);
    assert_false(ask(&small, 20));
    assert_true(ask(&large, 80));
}

UNIT_TEST(claims_are_served_in_order)
{
    uint64_t holder = ask(&small, 90);
    assert_false(ask(&large, 80));
    assert_false(ask(&medium, 50));
    finish(holder, 90);
    assert_false(ask(&medium, 50));
    finish(ask(&large, 80), 80);
    assert_false(ask(&large, 80));
    assert_true(ask(&medium, 50));
}

UNIT_TEST(a_claim_that_was_given_up_expires_whatever_else_its_client_sends)
{
    uint64_t holder = ask(&small, 1);
    assert_false(ask(&large, LIMIT));
    finish(holder, 1);
    assert_false(ask(&large, 10));
    large.expires_at = 1;
    claim_renew(&large);
    assert_true(ask(&small, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(room_that_comes_free_is_kept_for_the_first_claim, reset),
        cmocka_unit_test_setup(later_requests_pass_while_they_delay_nobody, reset),
        cmocka_unit_test_setup(an_old_request_that_stays_does_not_let_others_keep_the_claim_out,
                               reset),
        cmocka_unit_test_setup(claims_are_served_in_order, reset),
        cmocka_unit_test_setup(a_claim_that_was_given_up_expires_whatever_else_its_client_sends,
                               reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
