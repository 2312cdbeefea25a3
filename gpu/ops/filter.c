#include "gpu/ops/filter.h"

#include <math.h>

#include "gpu/chain/cost.h"
#include "gpu/ops/fft.h"
#include "gpu/ops/values.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"
#include "protocol/view.h"

/* A scale above this, or below its reciprocal, suggests that the unscaled product would overflow or
 * underflow. The multiply then applies that scale to its factors. */
#define MOST_LATE_SCALE 0x1p40

void filter_lower(const struct draft *draft)
{
    const struct spec *spec = draft->spec;
    struct chain_filter *filter = &draft->chain->filter;
    struct filter_form *form = &filter->form;
    if (!spec_has_filter(spec))
        return;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        form->extent[axis] = 1;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        form->extent[draft->roles[i]] = geometry_filter_size(spec, i);
        form->dim[draft->roles[i]] = spec->filter_rank - spec->axis_count + i;
    }
    form->count = geometry_filters(spec);
    form->dtype = spec->filter_dtype;
    form->domain = spec->filter_domain;
    form->partitions = draft->has_blocks ? draft->blocks.partitions : 1;
    form->partition_taps =
        draft->has_blocks ? draft->blocks.partition_taps : form->extent[LAST_AXIS];
    /* A correlation starts from the filter's end, so its short partition is the first. */
    if (transform_has(spec->transform, CONJUGATES_FILTER))
        form->first_tap =
            (int64_t)(form->extent[LAST_AXIS] - form->partitions * form->partition_taps);
    filter->is_tuned = spec->tunings && draft->has_blocks;
    filter->is_plain =
        !spec->tunings && !spec->paired && spec->decimate <= 1 && form->partitions == 1;
    filter->entries = saturated_product(form->count, filter->is_tuned ? spec->tunings : 1);
}

void filter_apply_in(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    const struct filter_form *form = &chain->filter.form;
    op->multiply.conjugates = transform_has(draft->spec->transform, CONJUGATES_FILTER);
    op->multiply.whitens = draft->spec->whiten;
    if (fabs(log2(values_late_scale(draft))) >
        log2(MOST_LATE_SCALE) + log2((double)fft_points(&chain->fft)))
        op->multiply.boost = values_boost(draft, 2);
    op->table_role = RESIDENT_FILTER;
    op->entry_bytes = saturated_product(form->partitions, fft_array_bytes(&chain->fft, true));
    op->entry_upload_bytes = larger(dtype_array_bytes(form->dtype, axes_product(form->extent)),
                                    op->entry_bytes / FFT_BYTES_PER_LINK_BYTE);
    draft->is_per_template = true;
}

struct stage filter_stage(const struct chain *chain, const struct chain_op *op, struct part part,
                          enum stage_kind kind)
{
    struct stage stage = stage_on(chain, &chain->input, kind);
    stage.source_dtype = stage.target_dtype = dtype_of(true, chain->fft.is_double);
    if (chain->fft.kind == FFT_FROM_REAL)
        stage.size[LAST_AXIS] = stage.size[LAST_AXIS] / 2 + 1;
    stage.multiply = op->multiply;
    stage.multiply.transforms = part_transforms(part);
    return stage;
}

/* Its transforms are [tuning][filter][partition]. A device array has its own strides. */
static void view_filter(struct stage_view *view, const struct chain_filter *filter,
                        const struct view *on_device)
{
    const struct filter_form *form = &filter->form;
    for (int axis = 0; axis < STAGE_AXES; axis++) {
        view->extent[axis] = form->extent[axis];
        view->stride[axis] = on_device ? (uint64_t)on_device->strides[form->dim[axis]] : 1;
        for (int inner = 0; inner < STAGE_AXES && !on_device; inner++)
            view->stride[axis] *= form->dim[inner] > form->dim[axis] ? form->extent[inner] : 1;
    }
    if (form->partitions > 1) {
        view->extent[LAST_AXIS] = view->hop = form->partition_taps;
        view->steps = form->partitions;
        view->length = form->extent[LAST_AXIS];
        view->origin = form->first_tap;
    }
    view_add_batch(view, form->partitions, form->partition_taps * view->stride[LAST_AXIS]);
    view_add_batch(view, form->count,
                   on_device ? (uint64_t)on_device->strides[0] : axes_product(form->extent));
    view_add_batch(view, filter->entries / form->count, 0);
}

/* A tuned filter is loaded as h[m] exp(2 pi i f m). Filtering with that, and then multiplying the
 * result by exp(-2 pi i f n), equals filtering the mixed signal with h. */
static struct stage describe_load(const struct launch *launch, const struct chain_op *op)
{
    const struct chain *chain = launch->chain;
    const struct filter_form *form = &chain->filter.form;
    enum stage_kind kind = form->domain == DOMAIN_HALF_SPECTRUM ? STAGE_UNFOLD : STAGE_LOAD;
    struct stage stage = form->domain ? filter_stage(chain, op, launch->part, kind)
                                      : stage_on(chain, &chain->input, kind);
    stage.source_dtype = form->dtype;
    stage.load = (struct stage_load){ .gain = 1, .taps = 1 };
    view_filter(&stage.view, &chain->filter, launch->filter_view);
    if (!chain->filter.is_tuned)
        return stage;
    stage.kind = STAGE_MIX;
    stage.mix = (struct stage_mix){ .tuning = (const double *)launch->tables[RESIDENT_TUNING],
                                    .sign = 1,
                                    .per_tuning = form->count * form->partitions,
                                    .steps = form->partitions,
                                    .origin = (uint64_t)form->first_tap,
                                    .hop = form->partition_taps,
                                    .stride = 1 };
    return stage;
}

/* Loads and transforms the filters in the scratch arrays, before the chunk's signal needs them. */
void filter_fill_table(const struct launch *launch, const struct chain_op *op, const char *samples,
                       uint64_t first, uint64_t end)
{
    const struct chain *chain = launch->chain;
    const struct filter_form *form = &chain->filter.form;
    bool needs_fft = chain->fft.rank && !form->domain;
    uint64_t at_once = needs_fft ? route_forward_count(chain, launch->cut) : UINT64_MAX;
    uint64_t row_bytes = op->entry_bytes / form->partitions;
    struct stage load = describe_load(launch, op);
    for (uint64_t row = first * form->partitions, count; row < end * form->partitions;
         row += count) {
        char *table = launch->tables[RESIDENT_FILTER] + row * row_bytes;
        count = smaller(at_once, end * form->partitions - row);
        load.load.first_line = row * load.size[0] * load.size[1];
        load.mix.first = row;
        stage_set_lines(&load, count, load.size);
        if (!needs_fft) {
            launch_stage(launch, &load, samples, table);
            continue;
        }
        char *spectra = launch_array(launch, op->source);
        char *signal = launch_array(launch, fft_filters_in_place(chain)
                                                ? op[1].target
                                                : chain_find_op(chain, &fft_op)->source);
        launch_stage(launch, &load, samples, signal);
        fft_launch(launch, false, signal, spectra, count);
        launch_copy(launch, spectra, table, count * row_bytes);
    }
}
