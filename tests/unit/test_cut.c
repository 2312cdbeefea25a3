/* The geometry of chunks, and that a job's chunks add up to the job. */
#include "gpu/chain/extent.h"
#include "gpu/chain/route.h"
#include "gpu/ops/lower.h"
#include "protocol/common/sizes.h"
#include "protocol/spec_text.h"
#include "tests/unit/draw.h"
#include "tests/unit/extremes.h"
#include "tests/unit/unit.h"

#define RANDOM_SPECS 3000
#define MOST_OUTPUT_BYTES (64 * KIB)
#define MOST_TRANSFORMS 2000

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

static struct cut cut_at(uint64_t slot_size)
{
    return cut_choose(
        &chain,
        &(struct cut_rules){ .slot_size = slot_size, .budget = 40 * GIB, .fixes_count = true });
}

static void assert_extent(struct extent extent, uint64_t offset, uint64_t width, uint64_t rows)
{
    assert_int_equal(extent.offset, offset);
    assert_int_equal(extent.width, width);
    assert_int_equal(extent_rows(&extent), rows);
}

UNIT_TEST(the_worked_example_of_the_header_holds)
{
    lower("rfft f32 2x1000x3 axes=1 frame=100 hop=50 form=power reduce=mean group=4");
    assert_true(chain.planes == 2 && chain.steps == 19 && chain.channels == 3);
    assert_true(chain.input.length == 1000 && chain.input.unit_bytes == 12);
    assert_true(chain.output.length == 5 && chain.output.unit_bytes == 612);

    struct part part = {
        .plane = 1, .planes = 1, .step = 8, .steps = 8, .channels = 3, .templates = 1
    };
    assert_extent(extent_of(&chain, &chain.input, part), 12000 + 4800, 5400, 1);
    assert_extent(extent_of(&chain, &chain.output, part), 3060 + 1224, 1224, 1);
    part.channels = 1;
    assert_extent(extent_of(&chain, &chain.input, part), 12000 + 4800, 4, 450);
    part.steps = 2;
    assert_int_equal(chain_rows(&chain, part).steps, 0);
}

UNIT_TEST(plain_rows_fill_a_slot_and_need_no_scratch)
{
    lower("fft cf32 1000x1024");
    struct cut cut = cut_at(MIB);
    struct route route = route_copied(&chain, &cut);
    assert_int_equal(cut.size.planes, 128);
    assert_int_equal(cut.plan.fft.count, 128);
    assert_int_equal(route_slot_bytes(&route), 2 * MIB);
    assert_int_equal(route_scratch_bytes(&route), 0);
}

UNIT_TEST(only_a_row_that_spans_chunks_is_kept_open)
{
    lower("fft cf32 1000x1024 reduce=sum group=4");
    struct cut cut = cut_at(MIB);
    assert_int_equal(cut_state_bytes(&chain, &cut), 0);
    lower("fft cf32 1000x1024 reduce=sum");
    cut = cut_at(MIB);
    assert_int_equal(cut_state_bytes(&chain, &cut), 1024 * sizeof(struct partial));
}

static uint64_t row_offset(const struct extent *extent, uint64_t row)
{
    uint64_t offset = extent->offset;
    for (uint32_t level = 0; level < extent->rank; level++) {
        offset += row % extent->levels[level].count * extent->levels[level].pitch;
        row /= extent->levels[level].count;
    }
    return offset;
}

/* Returns how many chunks the job has. */
static uint64_t check_chunks(const struct layout *layout, const struct cut *cut)
{
    static bool is_written[MOST_OUTPUT_BYTES];
    const struct route route = route_copied(&chain, cut);
    uint64_t written = 0, transforms = 0, chunks = 0;
    memset(is_written, false, layout->output_bytes);
    for (struct part part = cut_first(&chain, cut); part.planes;
         part = cut_next(&chain, cut, part)) {
        struct extent input = extent_of(&chain, &chain.input, part);
        struct extent output = extent_of(&chain, &chain.output, part);
        assert_true(extent_bytes(&input) <= route.slot_input);
        assert_true(extent_bytes(&output) <= route.slot_output);
        if (extent_bytes(&input))
            assert_true(packets_bytes(chain.input.packets,
                                      row_offset(&input, extent_rows(&input) - 1) + input.width) <=
                        layout->input_bytes);
        assert_null(memchr(is_written, false, cut_output_before(&chain, cut, part)));
        for (uint64_t row = 0; output.width && row < extent_rows(&output); row++) {
            uint64_t offset = row_offset(&output, row);
            assert_true(offset + output.width <= layout->output_bytes);
            assert_null(memchr(is_written + offset, true, output.width));
            memset(is_written + offset, true, output.width);
        }
        written += extent_bytes(&output);
        transforms += part_transforms(part) * part.templates;
        chunks++;
    }
    struct part whole = chain_whole(&chain);
    assert_int_equal(transforms, part_transforms(whole) * whole.templates);
    assert_int_equal(written, layout->output_bytes);
    return chunks;
}

UNIT_TEST(chunks_fit_their_slots_and_write_each_byte_once)
{
    for (int checked = 0; checked < RANDOM_SPECS;) {
        struct spec spec = draw_extreme_spec();
        struct layout layout;
        struct fault fault;
        if (spec_resolve(&spec, &layout, &fault) || layout.output_bytes > MOST_OUTPUT_BYTES)
            continue;
        chain_compile(&chain, &spec, &layout, false);
        struct part whole = chain_whole(&chain);
        if (part_transforms(whole) * whole.templates > MOST_TRANSFORMS)
            continue;
        struct cut cut = cut_at(64 * draw_size(10));
        checked += check_chunks(&layout, &cut) > 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worked_example_of_the_header_holds),
        cmocka_unit_test(plain_rows_fill_a_slot_and_need_no_scratch),
        cmocka_unit_test(only_a_row_that_spans_chunks_is_kept_open),
        cmocka_unit_test(chunks_fit_their_slots_and_write_each_byte_once),
    };
    draw_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
