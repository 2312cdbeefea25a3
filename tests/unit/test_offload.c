/* The rule for choosing, on simulated programs and a fake clock. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/offload/offload.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS

/* A shape, and what its calls cost. */
struct model {
    uint64_t key, bytes;
    uint64_t cpu_ns, daemon_ns;
    uint64_t first_cpu_ns, first_daemon_ns; /* more, for the first call on each side */
    unsigned warm_ups, served;
};

static uint64_t now;

static uint64_t fake_clock(void)
{
    return now;
}

static void start(enum offload_mode mode)
{
    now = 0;
    offload_start(&(struct offload_settings){ .mode = mode, .clock = fake_clock });
}

/* Returns the time that the calls took. */
static uint64_t call(struct model *model, unsigned times)
{
    uint64_t began = now;
    for (unsigned i = 0; i < times; i++) {
        enum offload_route route = offload_choose(model->key, model->bytes);
        bool served = route == OFFLOAD_DAEMON;
        uint64_t *extra = served ? &model->first_daemon_ns : &model->first_cpu_ns;
        uint64_t ns = (served ? model->daemon_ns : model->cpu_ns) + *extra;
        *extra = 0;
        now += ns;
        model->served += served;
        if (route != OFFLOAD_BYPASS)
            offload_record(model->key, route, ns);
        if (route == OFFLOAD_WARM) {
            model->warm_ups++;
            offload_warmed(model->key);
        }
    }
    return now - began;
}

UNIT_TEST(the_environment_is_read_and_checked)
{
    struct offload_settings settings;
    unsetenv("FFTD_OFFLOAD");
    unsetenv("FFTD_REPORT");
    assert_null(offload_read_environment(&settings));
    assert_true(settings.mode == OFFLOAD_AUTO && !settings.report);
    setenv("FFTD_OFFLOAD", "always", 1);
    setenv("FFTD_REPORT", "1", 1);
    assert_null(offload_read_environment(&settings));
    assert_true(settings.mode == OFFLOAD_ALWAYS && settings.report);
    setenv("FFTD_OFFLOAD", "gpu", 1);
    assert_string_equal(offload_read_environment(&settings),
                        "FFTD_OFFLOAD: \"gpu\" is not auto, always or never");
    assert_int_equal(settings.mode, OFFLOAD_NEVER);
    setenv("FFTD_REPORT", "yes", 1);
    assert_string_equal(offload_read_environment(&settings), "FFTD_REPORT: \"yes\" is not 0 or 1");
}

UNIT_TEST(small_calls_leave_only_when_forced)
{
    const enum offload_reason reasons[] = { [OFFLOAD_AUTO] = OFFLOAD_SMALL,
                                            [OFFLOAD_ALWAYS] = OFFLOAD_FORCED,
                                            [OFFLOAD_NEVER] = OFFLOAD_DISABLED };
    for (enum offload_mode mode = OFFLOAD_AUTO; mode <= OFFLOAD_NEVER; mode++) {
        start(mode);
        struct model model = { .bytes = OFFLOAD_SMALL_BYTES - 1, .cpu_ns = MS, .daemon_ns = 1 };
        call(&model, 100);
        assert_int_equal(model.served, mode == OFFLOAD_ALWAYS ? 100 : 0);
        assert_int_equal(offload_counted(reasons[mode]), 100);
    }
}

UNIT_TEST(any_program_comes_close_to_its_faster_side)
{
    for (uint64_t daemon_ns = MS / 8; daemon_ns <= 64 * MS; daemon_ns *= 2) {
        for (unsigned slow_start = 0; slow_start < 4; slow_start++) {
            start(OFFLOAD_AUTO);
            struct model model = { .bytes = 4 * MIB,
                                   .cpu_ns = 3 * MS,
                                   .daemon_ns = daemon_ns,
                                   .first_cpu_ns = slow_start & 1 ? 30 * MS : 0,
                                   .first_daemon_ns = slow_start & 2 ? 3 * MS : 0 };
            uint64_t best = 5000 * smaller(model.cpu_ns, daemon_ns) + model.first_cpu_ns;
            assert_in_range(call(&model, 5000), best, best + best / 14);
            assert_int_equal(model.warm_ups, 1);
        }
    }
}

UNIT_TEST(shapes_that_come_twice_get_no_plan_and_evict_no_busy_one)
{
    start(OFFLOAD_AUTO);
    struct model busy = { .bytes = 4 * MIB, .cpu_ns = 9 * MS, .daemon_ns = MS };
    for (uint64_t i = 1; i < 20000; i++) {
        struct model rare = { .key = offload_key(&i, sizeof i), .bytes = MIB, .cpu_ns = 50 * MS };
        call(&rare, 2);
        assert_int_equal(rare.warm_ups + rare.served, 0);
        call(&busy, 1);
    }
    assert_int_equal(busy.warm_ups, 1);
}

UNIT_TEST(a_large_shape_leaves_at_its_second_call)
{
    start(OFFLOAD_AUTO);
    struct model model = {
        .bytes = 256 * MIB, .cpu_ns = 300 * MS, .daemon_ns = 30 * MS, .first_daemon_ns = 150 * MS
    };
    call(&model, 12);
    assert_int_equal(model.served, 11);
    assert_int_equal(offload_counted(OFFLOAD_DAEMON_TRIAL), 1);
    assert_int_equal(offload_counted(OFFLOAD_DAEMON_FASTER), 10);
}

UNIT_TEST(many_losing_shapes_share_one_budget)
{
    start(OFFLOAD_AUTO);
    for (uint64_t key = 0; key < 500; key++)
        call(&(struct model){ .key = key, .bytes = MIB, .cpu_ns = 5 * MS, .daemon_ns = 50 * MS },
             10);
    assert_in_range(now, 25000 * MS + 1, 26000 * MS);
}

UNIT_TEST(the_choice_follows_a_change_of_load_but_not_one_stall)
{
    start(OFFLOAD_AUTO);
    struct model model = { .bytes = 4 * MIB, .cpu_ns = 4 * MS, .daemon_ns = MS };
    call(&model, 100);
    model.first_daemon_ns = 1000 * MS;
    model.served = 0;
    call(&model, 20);
    assert_in_range(model.served, 19, 20);
    model.daemon_ns = 20 * MS;
    model.served = 0;
    call(&model, 1000);
    assert_in_range(model.served, 1, 20);
    model.daemon_ns = MS;
    model.served = 0;
    call(&model, 3000);
    assert_in_range(model.served, 1950, 3000);
}

UNIT_TEST(a_missing_daemon_is_tried_ever_more_rarely)
{
    start(OFFLOAD_ALWAYS);
    unsigned tries = 0;
    for (; now < 100 * NS_PER_S; now += 10 * MS) {
        if (offload_choose(1, MIB) == OFFLOAD_DAEMON) {
            offload_failed(1, OFFLOAD_DAEMON, "as this test expects");
            tries++;
        }
    }
    assert_int_equal(tries, 7); /* after 0, 1, 3, 7, 15, 31 and 63 s */
    assert_int_equal(offload_counted(OFFLOAD_NO_DAEMON), 10000);
}

UNIT_TEST(a_refusal_pauses_only_its_shape)
{
    start(OFFLOAD_AUTO);
    assert_int_equal(offload_choose(1, 256 * MIB), OFFLOAD_WARM);
    offload_failed(1, OFFLOAD_WARM, NULL);
    assert_int_equal(offload_choose(1, 256 * MIB), OFFLOAD_BYPASS);
    assert_int_equal(offload_choose(2, 256 * MIB), OFFLOAD_WARM);
    now += NS_PER_S;
    assert_int_equal(offload_choose(1, 256 * MIB), OFFLOAD_WARM);
}

UNIT_TEST(a_child_does_not_wait_for_its_parents_warm_up)
{
    start(OFFLOAD_AUTO);
    assert_int_equal(offload_choose(1, 256 * MIB), OFFLOAD_WARM);
    pid_t child = fork();
    if (child == 0)
        _exit(offload_counted(OFFLOAD_WARMING) || offload_choose(1, 256 * MIB) != OFFLOAD_WARM);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(offload_choose(1, 256 * MIB), OFFLOAD_CPU);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_is_read_and_checked),
        cmocka_unit_test(small_calls_leave_only_when_forced),
        cmocka_unit_test(any_program_comes_close_to_its_faster_side),
        cmocka_unit_test(shapes_that_come_twice_get_no_plan_and_evict_no_busy_one),
        cmocka_unit_test(a_large_shape_leaves_at_its_second_call),
        cmocka_unit_test(many_losing_shapes_share_one_budget),
        cmocka_unit_test(the_choice_follows_a_change_of_load_but_not_one_stall),
        cmocka_unit_test(a_missing_daemon_is_tried_ever_more_rarely),
        cmocka_unit_test(a_refusal_pauses_only_its_shape),
        cmocka_unit_test(a_child_does_not_wait_for_its_parents_warm_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
