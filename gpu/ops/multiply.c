/* Multiplies each spectrum by each template's. It and all later ops run in rounds of templates. */
#include <string.h>

#include "gpu/ops/fft.h"
#include "gpu/ops/gather.h"
#include "gpu/ops/op_type.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

static void describe_filter(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    struct chain_filter *filter = &draft->chain->filter;
    filter->templates = geometry_templates(spec);
    filter->dtype = spec->filter_dtype;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        filter->extent[axis] = 1;
    uint64_t stride = 1;
    for (uint32_t i = spec->axis_count; i-- > 0;) {
        filter->stride[draft->roles[i]] = stride;
        stride *= filter->extent[draft->roles[i]] = geometry_filter_size(spec, i);
    }
}

static bool lower(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    if (!spec_has_filter(spec))
        return false;
    describe_filter(draft);
    op->multiply.conjugates = transform_has(spec->transform, CONJUGATES_FILTER);
    op->multiply.whitens = spec->whiten;
    op->entry_bytes = fft_array_bytes(&chain->fft, true);
    op->table_use = TABLE_FILTER;
    op->entry_upload_bytes =
        dtype_array_bytes(spec->filter_dtype, axes_product(chain->filter.extent));
    op->work = fft_work(chain);
    op->values.amplitude = 1;
    draft->is_per_template = true;
    if (!fft_filters_in_place(chain)) {
        op->result_unit = PER_FFT_ROW;
        op->result_bytes = op->entry_bytes;
        chain->input.needs_stage = true; /* the inverse FFT writes the load's array */
        return true;
    }
    op->target = draft->newest = op->source;
    /* The store may then have nothing left to do. */
    if (spec->mode == MODE_CIRCULAR) {
        op->values.amplitude = draft->values.amplitude;
        draft->values.amplitude = 1;
    }
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    struct stage stage = stage_on(chain, &chain->input, STAGE_MULTIPLY);
    stage.source_dtype = stage.target_dtype = dtype_of(true, chain->fft.is_double);
    if (chain->fft.kind == FFT_FROM_REAL)
        stage.size[LAST_AXIS] = stage.size[LAST_AXIS] / 2 + 1;
    stage.multiply = op->multiply;
    stage.amplitude = op->values.amplitude;
    stage.multiply.transforms = part_transforms(part);
    stage_set_lines(&stage, templates * stage.multiply.transforms, stage.size);
    return stage;
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    const char *spectra = launch_array(launch, op->source), *table = launch->tables[TABLE_FILTER];
    uint64_t first = launch->part.first_template + launch->first_template;
    /* A warm-up has no filter, and squares the first spectrum. Others would race with that. */
    if (!table)
        stage_set_lines(&stage, 1, stage.size);
    stage.multiply.templates = table ? table + first * op->entry_bytes : spectra;
    launch_stage(launch, &stage, spectra, launch_array(launch, op->target));
}

static struct stage describe_templates_load(const struct chain *chain, uint64_t templates)
{
    const struct chain_filter *filter = &chain->filter;
    struct stage stage = stage_on(chain, &chain->input, STAGE_LOAD);
    stage.source_dtype = filter->dtype;
    stage.load = (struct stage_load){ .gain = 1, .taps = 1 };
    memcpy(stage.view.extent, filter->extent, sizeof filter->extent);
    memcpy(stage.view.stride, filter->stride, sizeof filter->stride);
    view_add_batch(&stage.view, templates, axes_product(filter->extent));
    stage_set_lines(&stage, templates, stage.size);
    return stage;
}

/* The templates go the signal's way, through the arrays that the two FFTs write. Those of a
 * strided view are first gathered where their spectra will lie. */
static void fill_table(const struct launch *launch, const struct chain_op *op, const char *samples,
                       uint64_t first, uint64_t end)
{
    const struct chain *chain = launch->chain;
    uint64_t at_once = route_scratch_count(launch->cut);
    const struct chain_op *inverse = chain_find_op(chain, &inverse_fft_op);
    char *spectra = launch_array(launch, op->source);
    char *signal = inverse ? launch_array(launch, inverse->target) : spectra;
    for (; first < end; first += at_once) {
        uint64_t count = smaller(at_once, end - first), given = op->entry_upload_bytes;
        char *entries = launch->tables[TABLE_FILTER] + first * op->entry_bytes;
        if (launch->filter_view)
            launch_gather(
                launch,
                &(struct view_part){ launch->filter_view,
                                     (char *)samples,
                                     { .offset = first * given, .width = count * given } },
                entries);
        struct stage load = describe_templates_load(chain, count);
        launch_stage(launch, &load, launch->filter_view ? entries : samples + first * given,
                     signal);
        if (chain->fft.rank)
            fft_launch(launch, false, signal, spectra, count);
        launch_copy(launch, spectra, entries, count * op->entry_bytes);
    }
}

const struct op_type multiply_op = {
    .name = "multiply", .lower = lower, .describe = describe, .run = run, .fill_table = fill_table
};
