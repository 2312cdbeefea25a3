/* Which ops a spec becomes, how they are joined, and what they declare. */
#include <stdio.h>

#include "gpu/chain/cost.h"
#include "gpu/chain/demands.h"
#include "gpu/ops/lower.h"
#include "gpu/ops/op_type.h"
#include "protocol/common/macros.h"
#include "protocol/spec_text.h"
#include "tests/unit/draw.h"
#include "tests/unit/extremes.h"
#include "tests/unit/unit.h"

#define RANDOM_SPECS 20000

static struct chain chain;

static void lower(const char *text)
{
    struct spec spec;
    struct layout layout;
    struct fault fault;
    if (spec_parse(text, &spec, &layout, &fault))
        fail_msg("%s: %s", text, fault.message);
    chain_compile(&chain, &spec, &layout, false);
}

/* The ops that run on the route through a slot. A star marks those that run for each template. */
static void list_ops(char *text, size_t size)
{
    const struct route route = { .loads = chain.input.needs_stage,
                                 .stores = chain.output.needs_stage };
    size_t used = 0;
    for (int i = route_first_op(&route); i <= route_last_op(&route, &chain); i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s%s", used ? " " : "",
                                 chain.ops[i].type->name, chain.ops[i].is_per_template ? "*" : "");
}

UNIT_TEST(a_spec_runs_only_the_ops_that_it_needs)
{
    static const struct {
        const char *spec, *ops;
    } cases[] = {
        { "fft cf32 4x64", "fft" },
        { "rfft f64 4x64", "fft" },
        { "fft f32 4x64", "load fft" },
        { "fft cf32 4x64 window=hann", "load fft" },
        { "ifft cf32 4x64", "fft store" },
        { "ifft cf32 4x64 norm=forward", "fft" },
        { "irfft cf32 4x33 norm=forward", "load fft" },
        { "fft cf32 64x4 axes=0", "load fft store" },
        { "fft cf32 4x1", "store" },
        { "fft cf32 4x64 remove_mean", "mean load fft" },
        { "fft cf32 4096 frame=16 taps=64", "load fft" },
        { "fft cf32 4096 frame=16 taps=65 remove_mean", "mean presum load fft" },
        { "fft cf32 4x64 reduce=sum", "fft reduce store" },
        { "fft cf32 4x64 form=power reduce=max peak", "fft reduce peak" },
        { "dct f32 4x64", "pretwiddle fft posttwiddle" },
        { "idst f64 4x8x9 axes=1,2 type=4 norm=ortho", "pretwiddle fft posttwiddle" },
        { "dct f32 4x1", "pretwiddle posttwiddle" },
        { "dst i16 64x4 axes=0", "load pretwiddle fft posttwiddle store" },
        { "dct f32 4096 frame=16 taps=65 remove_mean reduce=max peak",
          "mean presum load pretwiddle fft posttwiddle reduce peak" },
        { "convolve f32 100 filter_shape=9", "load fft multiply* inverse_fft* store*" },
        { "convolve f32 3x64 filter_shape=9 mode=circular", "fft multiply* inverse_fft*" },
        { "convolve f32 64 filter_shape=2x9 mode=circular",
          "load fft multiply* inverse_fft* store*" },
        { "convolve f32 1 filter_shape=1", "load multiply* store*" },
        { "correlate f32 8x100 filter_shape=3x9 remove_mean reduce=mean peak",
          "mean load fft multiply* inverse_fft* reduce* peak*" },
        { "fft ci8 4x4096 frame=64 cross reduce=mean", "load fft cross reduce store" },
        { "fft cf32 4096 frame=64 tunings=3 remove_mean", "tuning mean load* fft* store*" },
        { "convolve ci16 9999 filter_shape=65 tunings=3 decimate=8",
          "tuning load fft combine* inverse_fft* mix* store*" },
        { "convolve ci16 9999 filter_shape=65 tunings=3 form=power average=8",
          "tuning load fft combine* inverse_fft* crop* average* store*" },
        { "irfft cf32 9x33 overlap_add=16 window=hann", "load fft overlap_add store" },
        { "correlate cf32 4x256 filter_shape=2x9 tunings=3 remove_mean form=power reduce=sum "
          "average=2 peaks=4",
          "tuning mean load* fft* combine* inverse_fft* reduce* crop* average* peaks_scan* "
          "peaks_select*" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char ops[128] = "";
        lower(cases[i].spec);
        list_ops(ops, sizeof ops);
        if (strcmp(ops, cases[i].ops) != 0)
            fail_msg("%s runs \"%s\", and not \"%s\"", cases[i].spec, ops, cases[i].ops);
    }
}

UNIT_TEST(the_mean_and_the_window_are_applied_once)
{
    lower("fft cf32 4096 frame=16 taps=100 remove_mean window=own");
    const struct chain_op *presum = chain_find_op(&chain, &presum_op),
                          *load = chain_find_op(&chain, &load_op);
    assert_int_equal(presum->source, ARRAY_INPUT);
    assert_int_equal(presum->second_source, chain_find_op(&chain, &mean_op)->target);
    assert_int_equal(presum->entry_bytes, 1600 * sizeof(float));
    assert_int_equal(load->source, presum->target);
    assert_int_equal(load->second_source, ARRAY_NONE);
    assert_int_equal(load->entry_bytes, 0);
}

UNIT_TEST(the_norm_is_applied_once_and_a_power_passes_as_its_root)
{
    lower("fft cf32 8x64 norm=forward form=power reduce=mean");
    struct op_values first = chain_find_op(&chain, &reduce_op)->values;
    struct op_values second = chain_find_op(&chain, &store_op)->values;
    assert_true(first.value == VALUE_POWER && first.amplitude == 1.0 / 64);
    assert_true(second.value == VALUE_POWER && second.amplitude == 1 && second.dtype == DTYPE_F32);
}

UNIT_TEST(only_type_1_needs_a_longer_fft)
{
    static const struct {
        const char *spec;
        enum fft_kind kind;
        uint64_t points;
    } cases[] = {
        { "dct f32 9x17 axes=0,1 type=1", FFT_FROM_REAL, 512 },
        { "dst f32 7x15 axes=0,1 type=1", FFT_FROM_REAL, 512 },
        { "dct f32 5x6 axes=0,1", FFT_FROM_REAL, 30 },
        { "dct f32 6x5 axes=0,1", FFT_FORWARD, 30 },
        { "idct f32 5x6 axes=0,1", FFT_TO_REAL, 30 },
        { "dst f32 6x5 axes=0,1 type=3", FFT_INVERSE, 30 },
        { "idst f32 5x6 axes=0,1 type=4", FFT_FORWARD, 30 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lower(cases[i].spec);
        assert_int_equal(chain.fft.kind, cases[i].kind);
        assert_int_equal(fft_points(&chain.fft), cases[i].points);
    }
}

UNIT_TEST(declarations_add_up)
{
    const struct part part = { .planes = 1, .steps = 1, .channels = 1, .templates = 3 };
    lower("correlate cf32 8x1024 filter_shape=5x100 mode=circular reduce=sum");
    assert_int_equal(chain_footprint(&chain), 1024 * 8);
    assert_int_equal(chain_work(&chain, 3), 3 * 1024 * 8);
    assert_int_equal(chain_table_bytes(&chain, RESIDENT_FILTER), 5 * 1024 * 8);
    assert_int_equal(chain_table_bytes(&chain, RESIDENT_WINDOW), 0);
    assert_int_equal(chain_upload_bytes(&chain, part), 3 * 1024 * 8 / FFT_BYTES_PER_LINK_BYTE);
    assert_int_equal(chain_state_bytes(&chain, part), 3 * 1024 * sizeof(struct partial));

    lower("fft cf32 1048576 lengths=16 remove_mean");
    assert_int_equal(chain_work(&chain, 1), 1048576 * 8);
    assert_int_equal(chain_state_bytes(&chain, part), 0);
    lower("fft cf32 131");
    assert_int_equal(chain_work(&chain, 1), 4 * 131 * 8);
}

static void check_wiring(void)
{
    int carriers = 0;
    for (int i = 0; i < (int)chain.op_count; i++) {
        const struct chain_op *op = &chain.ops[i];
        assert_true(op->source >= ARRAY_INPUT && op->source < i && op->second_source < i);
        assert_true(op->target >= 0 && op->target <= i);
        assert_true(op->target != op->source || op->type == &mix_op ||
                    (op->type == &multiply_op && chain.templates == 1));
        assert_true(op->work > 0 || op->type == &tuning_op);
        assert_true(i == 0 || op->is_per_template || !op[-1].is_per_template);
        carriers += op->state_bytes > 0;
    }
    assert_true(carriers <= 1);
    /* What a route may leave out. */
    assert_true(chain.input.needs_stage || chain.ops[0].type == &load_op);
    assert_true(chain.output.needs_stage || chain_end(&chain)[-2].type == &fft_op ||
                chain_end(&chain)[-2].type == &posttwiddle_op ||
                chain_end(&chain)[-2].type == &inverse_fft_op);
}

/* Small jobs merge if their chains compare equal, whatever the memory held before. */
UNIT_TEST(any_spec_gives_one_well_formed_list)
{
    for (int checked = 0; checked < RANDOM_SPECS;) {
        struct spec spec = draw_extreme_spec();
        struct layout layout;
        struct fault fault;
        struct chain again;
        if (spec_resolve(&spec, &layout, &fault))
            continue;
        memset(&again, 0xff, sizeof again);
        chain_compile(&chain, &spec, &layout, false);
        chain_compile(&again, &spec, &layout, false);
        assert_memory_equal(&chain, &again, sizeof chain);
        check_wiring();
        checked++;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spec_runs_only_the_ops_that_it_needs),
        cmocka_unit_test(the_mean_and_the_window_are_applied_once),
        cmocka_unit_test(the_norm_is_applied_once_and_a_power_passes_as_its_root),
        cmocka_unit_test(only_type_1_needs_a_longer_fft),
        cmocka_unit_test(declarations_add_up),
        cmocka_unit_test(any_spec_gives_one_well_formed_list),
    };
    draw_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
