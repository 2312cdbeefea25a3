/* No chunk of any valid job gives a device more than a bounded amount of work. The work is counted
 * from the calls that the backend gets, and the bound comes from the spec alone, so neither rests
 * on the product's estimate of cost. */
#include <math.h>
#include <stdio.h>

#include "gpu/chain/demands.h"
#include "gpu/engine/internals.h"
#include "gpu/ops/lower.h"
#include "protocol/common/macros.h"
#include "protocol/expression.h"
#include "protocol/spec_text.h"
#include "tests/unit/draw.h"
#include "tests/unit/extremes.h"
#include "tests/unit/meter.h"
#include "tests/unit/unit.h"

#define SPECS 20000
#define SLOT_BYTES (16 * MIB)

/* Each way, twice over for the tables and an open row. */
#define MOST_LINK_BYTES (4.0 * CUT_MOST_SLOTS * SLOT_BYTES)
/* Through up to eight passes, on arrays that a plan's count may double. */
#define DEVICE_BYTES_PER_LINK_BYTE 16
#define LINK_BYTES_PER_CALL (256.0 * KIB)
#define DEVICE_BYTES_PER_DEPTH (16.0 * KIB)

static struct worker worker, *workers[] = { &worker };
static const struct engine engine = {
    .backend = &meter_backend,
    .rules = { .slot_size = SLOT_BYTES, .budget = 40 * GIB, .fixes_count = true },
    .workers = workers,
};

static bool has_dims_between_axes(const struct spec *spec)
{
    int32_t first = spec->axes[0], last = first;
    for (uint32_t i = 1; i < spec->axis_count; i++) {
        first = spec->axes[i] < first ? spec->axes[i] : first;
        last = spec->axes[i] > last ? spec->axes[i] : last;
    }
    return last - first >= (int32_t)spec->axis_count;
}

/* Crossed channels stay together, and so do those that share bytes or packets. */
static double uncut_channels(const struct spec *spec)
{
    double channels = spec->cross ? (double)spec->shape[spec->channel_axis] : 1;
    bool is_inside = false;
    for (uint32_t dim = 0; dim < spec->rank; dim++) {
        bool is_axis = spec_axis_position(spec, dim) >= 0;
        is_inside |= is_axis || (spec->cross && dim == spec->channel_axis);
        channels *= is_inside && !is_axis ? (double)spec->shape[dim] : 1;
        is_inside |= spec_reduces_rows(spec);
    }
    return spec->cross || spec->header || dtype_is_packed(spec->dtype) ? channels : 1;
}

/* What cannot be cut: one transform with its samples. Where transforms are interleaved, each point
 * may be a row of its own, and `mean_max` gives two results for it. Where other dimensions lie
 * between the axes, each line along one axis may be a call of its own. */
static double bytes_of_one_transform(const struct spec *spec)
{
    double points = 1, shortest = INFINITY;
    bool is_interleaved = spec->cross || spec->header || spec->axis_count > 1 ||
                          spec->axes[0] != (int32_t)spec->rank - 1;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        double size = (double)larger(geometry_taken(spec, i), spec->lengths[i]) +
                      (spec_has_filter(spec) ? (double)geometry_filter_size(spec, i) : 0);
        points *= size;
        shortest = fmin(shortest, size);
    }
    struct slide slide;
    if (geometry_slides(spec, &slide) && spec_is_running_filter(spec))
        points = (double)geometry_blocks(spec).length * (double)geometry_blocks(spec).partitions;
    if (spec->paired && spec->tunings)
        points *= (double)geometry_filters(spec);
    points = (points + 6.0 * (double)spec->peaks) * uncut_channels(spec);
    if (spec->reduce == REDUCE_MEAN_MAX)
        points *= 2;
    double calls = has_dims_between_axes(spec) ? points / shortest : 0;
    /* Each packet is a row. */
    if (spec->header)
        points *= fmax(1, 16.0 / (double)spec->packet);
    return points * (is_interleaved   ? 256
                     : spec->taps > 1 ? 64
                                      : 16) +
           calls * LINK_BYTES_PER_CALL / 2;
}

static struct table *blank_table(struct resident *resident, uint64_t bytes)
{
    if (bytes == 0)
        return NULL;
    struct table *table = calloc(1, sizeof *table + bytes / TABLE_GRANULE_BYTES + 1);
    assert_non_null(table);
    table->key.resident = resident;
    table->key.bytes = bytes;
    table->memory = METER_DEVICE_MEMORY;
    return table;
}

/* On a device that has none of the job's tables yet. */
static struct meter measure(const struct recipe *recipe, struct part part)
{
    const struct chain *chain = &recipe->chain;
    struct meter meter = { 0 };
    struct target target = { &meter_backend, (struct device *)&meter, .pin_slice = GIB * GIB };
    struct plan plan = { .key = recipe->cut.plan };
    struct fft_key forward = plan_forward(&plan.key), inverse = plan_inverse(&plan.key);
    plan.fft = (struct device_fft *)&forward;
    plan.inverse = (struct device_fft *)&inverse;
    struct resident array = { .samples = METER_HOST_MEMORY };
    struct job job = { .recipe = recipe, .operands.residents = { &array, &array, &array } };
    job.operands.input = job.operands.output = job.operands.carry = METER_HOST_MEMORY;
    job.operands.carry_pitch = round_up(chain->input.slide.span + CHAR_BIT, CHAR_BIT);
    job.operands.open_row = chain->has_device_state ? METER_DEVICE_MEMORY : METER_HOST_MEMORY;
    static struct slot slot;
    slot.job = &job;
    slot.recipe = recipe;
    slot.part = part;
    slot.plan = &plan;
    if (recipe->device)
        device_operands_lend(recipe->device, &job);
    slot.route = pipeline_route(&target, BACKLOG_BULK, &job, part, &plan);
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        slot.tables[role] = blank_table(&array, chain_table_bytes(chain, role));
    pipeline_launch(&target, BACKLOG_BULK, &slot, METER_DEVICE_MEMORY, METER_DEVICE_MEMORY);
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        free(slot.tables[role]);
    slot = (struct slot){ 0 };
    return meter;
}

static void check_within(const struct spec *spec, const char *what, double counted, double bound)
{
    if (counted <= bound)
        return;
    spec_print(spec, stderr);
    fail_msg(": a chunk has %.0f %s, where the bound is %.0f", counted, what, bound);
}

static void check_recipe(const struct spec *spec, const struct recipe *recipe)
{
    double link = fmax(MOST_LINK_BYTES, spec->transform ? 8 * bytes_of_one_transform(spec) : 0);
    double device = DEVICE_BYTES_PER_LINK_BYTE * link;
    struct part part = cut_first(&recipe->chain, &recipe->cut);
    for (int chunk = 0; chunk < 3 && part.planes; chunk++) {
        struct meter meter = measure(recipe, part);
        check_within(spec, "bytes on the link", meter.link_bytes, link);
        check_within(spec, "bytes on the device", meter.device_bytes, device);
        check_within(spec, "calls", meter.calls, link / LINK_BYTES_PER_CALL);
        check_within(spec, "elements in one thread", meter.depth, link / DEVICE_BYTES_PER_DEPTH);
        part = cut_next(&recipe->chain, &recipe->cut, part);
    }
}

/* These two return whether the job fits the budget. */
static bool check_chunks(const struct spec *spec, struct recipe *recipe)
{
    struct fault fault;
    if (recipe_complete(&engine, recipe, &fault))
        return false;
    check_recipe(spec, recipe);
    return true;
}

static bool check_prepared(struct prepared *prepared)
{
    if (prepared)
        check_recipe(&prepared->spec, prepared_recipe(prepared));
    prepared_release(prepared);
    return prepared != NULL;
}

static bool check_job(struct spec spec)
{
    struct recipe recipe = { 0 };
    struct layout layout;
    struct fault fault;
    if (spec_resolve(&spec, &layout, &fault) ||
        layout.input_bytes + layout.output_bytes > KIB * GIB)
        return false;
    chain_compile(&recipe.chain, &spec, &layout, false);
    return check_chunks(&spec, &recipe);
}

/* Its second piece, which starts with what the first left. */
static bool check_stream(struct spec spec)
{
    struct recipe recipe = { 0 };
    struct cursor cursor;
    struct advance advance;
    struct fault fault;
    struct piece first = { .count = draw_size(26) }, second = { draw_size(26), 0, draw_one_in(2) };
    if (cursor_open(&cursor, &spec, 0, &fault) ||
        cursor_advance(&cursor, &first, &advance, &fault) ||
        cursor_advance(&cursor, &second, &advance, &fault) ||
        advance.layout.input_bytes + advance.layout.output_bytes > KIB * GIB)
        return false;
    chain_compile(&recipe.chain, &spec, &cursor.layout, false);
    chain_set_piece(&recipe.chain, second.count, &advance);
    return check_chunks(&spec, &recipe);
}

static struct device_memory memory = { .address = METER_DEVICE_MEMORY };

/* Dense, or with a gap after each element. */
static struct device_view draw_view(uint32_t dtype, const uint64_t *shape, uint32_t rank)
{
    struct device_view drawn = { &memory, { .dtype = dtype, .rank = rank } };
    int64_t step = 1 + draw_one_in(2);
    memcpy(drawn.view.shape, shape, rank * sizeof *shape);
    view_set_dense_strides(&drawn.view);
    for (uint32_t dim = 0; dim < rank; dim++)
        drawn.view.strides[dim] *= step;
    return drawn;
}

static bool check_on_device(struct spec spec)
{
    struct layout layout;
    struct fault fault;
    if (spec_resolve(&spec, &layout, &fault) ||
        layout.input_bytes + layout.output_bytes > KIB * GIB)
        return false;
    const struct device_views views = { .input = draw_view(spec.dtype, spec.shape, spec.rank),
                                        .output =
                                            draw_view(layout.dtype, layout.shape, layout.rank) };
    return check_prepared(engine_prepare_on_device(&engine, &spec, &layout, &views, &fault));
}

/* Broadcasting lets it have far more elements than its arrays do. */
static bool check_expression(void)
{
    static const char *const texts[] = { "a", "a * b + a",
                                         "exp(a) / log(b) + sqrt(a * b) - abs(a)" };
    const char *text = texts[draw_below(COUNT_OF(texts))];
    const struct expression_operand operands[] = { { .dtype = DTYPE_CF64 }, { .dtype = DTYPE_U8 } };
    const struct expression_source source = { text, strlen(text), operands, 2, DTYPE_CF64 };
    struct expression expression;
    struct expression_order order = { .expression = &expression };
    struct fault fault;
    uint64_t shape[SPEC_MAX_RANK], kept[SPEC_MAX_RANK];
    uint32_t rank = 1 + (uint32_t)draw_below(SPEC_MAX_RANK);
    assert_int_equal(expression_parse(&source, &expression, &fault), 0);
    for (uint32_t dim = 0; dim < rank; dim++) {
        kept[dim] = shape[dim] = draw_size(46 / rank);
        if (draw_one_in(3)) {
            kept[dim] = 1;
            order.reduce = REDUCE_SUM;
            order.axes[order.axis_count++] = (int32_t)dim;
        }
    }
    order.arrays[0] = draw_view(DTYPE_CF64, shape, rank);
    order.arrays[1] = draw_view(DTYPE_U8, shape + rank - 1, 1);
    order.output = draw_view(DTYPE_CF64, kept, rank);
    return check_prepared(engine_prepare_expression(&engine, &order, &fault));
}

UNIT_TEST(jobs_that_once_held_a_device_for_seconds)
{
    static const char *const texts[] = {
        "rfft f32 2097152 frame=1048576 hop=1 lengths=16 remove_mean form=power reduce=mean",
        ("correlate f32 16384x1024 axes=0 filter_shape=4096x64 mode=valid frame=16384 reduce=max "
         "bins=1"),
        "rfft f32 1 frame=2 taps=100000000 pad=200000000,0",
        "fft cf32 4096x262144 axes=0 frame=4096",
        "irfft cu8 512x4x16x506x8 axes=0,2 lengths=32768,6 form=magnitude",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        struct spec spec;
        struct fault fault;
        assert_int_equal(spec_read_text(texts[i], &spec, &fault), 0);
        assert_true(check_job(spec));
    }
}

UNIT_TEST(jobs_with_extreme_fields)
{
    for (int checked = 0; checked < SPECS;)
        checked += check_job(draw_extreme_spec());
}

UNIT_TEST(streams_with_extreme_fields)
{
    for (int checked = 0; checked < SPECS / 4;)
        checked += check_stream(draw_extreme_spec());
}

UNIT_TEST(jobs_on_device_arrays)
{
    for (int checked = 0; checked < SPECS / 4; checked++)
        assert_true(check_expression());
    for (int checked = 0; checked < SPECS / 4;)
        checked += check_on_device(draw_extreme_spec());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_that_once_held_a_device_for_seconds),
        cmocka_unit_test(jobs_with_extreme_fields),
        cmocka_unit_test(streams_with_extreme_fields),
        cmocka_unit_test(jobs_on_device_arrays),
    };
    draw_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
