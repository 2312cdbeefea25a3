/* A plan's window is made in bounded slices, whatever its size. */
#include <math.h>

#include "gpu/chain/window.h"
#include "protocol/spec.h"
#include "tests/unit/draw.h"
#include "tests/unit/unit.h"

#define MOST_POINTS 600
#define POISON 1e300

static struct window_key draw_key(unsigned bits)
{
    struct window_key key = { .name =
                                  WINDOW_HANN + (uint32_t)draw_below(WINDOW_COUNT - WINDOW_HANN),
                              .norm = draw_one_in(3) ? 0 : NORM_DENSITY + draw_one_in(2),
                              .taps = 1 };
    key.parameter = key.name == WINDOW_KAISER ? (double)draw_size(9) : 0.5;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        key.extent[axis] = draw_size(bits);
    return key;
}

static uint64_t make(const struct window_key *key, uint64_t slice, double *weights)
{
    uint64_t count = 0;
    for (struct window_maker maker = { .key = key, .is_double = true }; !window_is_made(&maker);)
        count += window_make(&maker, slice, weights + count) / sizeof *weights;
    return count;
}

UNIT_TEST(slices_of_any_size_give_the_same_weights)
{
    for (int round = 0; round < 300; round++) {
        struct window_key key = draw_key(7);
        double whole[MOST_POINTS], sliced[MOST_POINTS];
        uint64_t count = make(&key, UINT64_MAX, whole);
        assert_int_equal(count * sizeof *whole, window_bytes(&key, true));
        assert_int_equal(make(&key, draw_size(5), sliced), count);
        assert_memory_equal(whole, sliced, count * sizeof *whole);
    }
}

UNIT_TEST(a_slice_of_a_huge_window_stays_within_its_bound)
{
    for (int round = 0; round < 300; round++) {
        struct window_key key = draw_key(32);
        struct window_maker maker = { .key = &key, .is_double = true };
        double weights[MOST_POINTS + 1] = { [MOST_POINTS] = POISON };
        assert_in_range(window_make(&maker, MOST_POINTS, weights), 0, MOST_POINTS * sizeof(double));
        assert_true(weights[MOST_POINTS] == POISON);
        assert_int_equal(maker.index, key.extent[0] > MOST_POINTS ? MOST_POINTS : 0);
    }
}

/* The wanted values are those of SciPy's i0e(). */
UNIT_TEST(kaiser_is_right_on_both_sides_of_its_two_series)
{
    static const struct {
        double beta, at_quarter;
    } cases[] = { { 14, 0.16493218754795194 },
                  { 26, 0.03301998748968793 },
                  { 29, 0.022089572307755243 },
                  { 700, 2.0051515575288308e-41 } };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct window_key key = { WINDOW_KAISER, 0, cases[i].beta, 1, { 1, 1, 4 } };
        double weights[6];
        make(&key, UINT64_MAX, weights);
        assert_true(fabs(weights[3] / cases[i].at_quarter - 1) < 1e-15 * cases[i].beta);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_of_any_size_give_the_same_weights),
        cmocka_unit_test(a_slice_of_a_huge_window_stays_within_its_bound),
        cmocka_unit_test(kaiser_is_right_on_both_sides_of_its_two_series),
    };
    draw_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
