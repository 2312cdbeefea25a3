/* Two ops that write the client's array. A store scales, shifts and crops each transform's values;
 * where that would be a plain copy, a route may leave it out. A peak writes only the greatest of
 * the same values. */
#include "gpu/ops/store.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "gpu/ops/fft.h"
#include "gpu/ops/values.h"
#include "gpu/ops/views.h"
#include "protocol/common/sizes.h"

static uint64_t first_point(const struct draft *draft, uint32_t position)
{
    const struct spec *spec = draft->spec;
    bool correlates = transform_has(spec->transform, CONJUGATES_FILTER);
    if (draft->has_blocks)
        return correlates ? 0 : draft->blocks.overlap / larger(spec->decimate, 1);
    uint64_t length = draft->lengths[draft->roles[position]];
    uint64_t first = spec->first_bin[position];
    if (spec->fftshift && !spec_halves(spec, GIVES_HALF, position))
        first += (length + 1) / 2;
    if (!spec->length_count) {
        first += geometry_mode_start(spec, position);
        if (correlates)
            first += length - (geometry_filter_size(spec, position) - 1);
    }
    return first % length;
}

void store_find_first(const struct draft *draft, uint64_t first[STAGE_AXES])
{
    for (uint32_t i = 0; i < draft->spec->axis_count; i++)
        first[draft->roles[i]] = first_point(draft, i);
}

static void set_factors(struct stage_store *store, const struct draft *draft)
{
    double scale = draft->spec->scale != 0 ? draft->spec->scale : 1;
    double amplitude = draft->values.amplitude;
    bool is_double = draft->chain->fft.is_double;
    store->root_factor = amplitude * sqrt(fabs(scale));
    store->factor = amplitude * scale * (draft->values.value == VALUE_POWER ? amplitude : 1);
    /* There is room for doubling it. */
    store->is_extreme = fabs(store->factor) < (is_double ? DBL_MIN : FLT_MIN) ||
                        fabs(store->factor) > (is_double ? DBL_MAX : FLT_MAX) / 2;
}

void store_configure(const struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    struct stage_store *store = &op->store;
    bool is_averaged = spec->average > 1; /* which has shifted, cropped and doubled already */
    op->values = draft->values;
    op->work = values_work(draft);
    set_factors(store, draft);
    store->doubling = spec->one_sided && !is_averaged ? 2 : 0;
    store->takes_db = spec->form == FORM_DB;
    store->axis_count = spec->axis_count;
    if (!is_averaged)
        store_find_first(draft, store->first);
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        int role = draft->roles[i];
        store->axes[i] = (uint8_t)role;
        store->wraps[role] = draft->chain->kept[role] == spec->lengths[i] &&
                             !spec_halves(spec, GIVES_HALF, i) && !spec_is_real_to_real(spec);
    }
}

static bool lower_store(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    store_configure(draft, op);
    bool follows_transform = op[-1].type == &fft_op || op[-1].type == &posttwiddle_op ||
                             (op[-1].type == &inverse_fft_op && spec->mode == MODE_CIRCULAR &&
                              fft_filters_in_place(chain));
    chain->output.needs_stage |= !follows_transform || op->store.factor != 1 || spec->form ||
                                 spec->fftshift || spec->tunings;
    draft->newest = ARRAY_NONE;
    return true;
}

static bool lower_peak(struct draft *draft, struct chain_op *op)
{
    if (!draft->spec->peak)
        return false;
    op->fold_elements = fft_points(&draft->chain->fft);
    op->fold_has_lanes = true;
    draft->chain->output.needs_stage = true;
    return lower_store(draft, op);
}

struct stage store_stage(const struct chain *chain, const struct chain_op *op, enum stage_kind kind,
                         struct part part, uint64_t templates, uint64_t *layer_bytes)
{
    struct stage stage = values_stage(chain, op, kind);
    struct part rows = chain_rows(chain, part);
    stage.store = op->store;
    uint64_t layer = view_plane(&stage.view, chain, &chain->output, rows);
    uint64_t band = chain->rows.layers * layer;
    bool are_joined = chain_joins_templates(chain);
    view_add_batch(&stage.view, part.planes, (are_joined ? 1 : part.templates) * band);
    view_add_batch(&stage.view, are_joined ? 1 : templates, band);
    *layer_bytes = layer * chain->output.element_bytes;
    memcpy(stage.view.extent, chain->kept, sizeof chain->kept);
    stage_set_lines(&stage, templates * part_transforms(rows), chain->kept);
    if (kind != STAGE_STORE) {
        stage.lines = templates * part_transforms(rows);
        stage.line_length = axes_product(chain->kept);
    }
    return stage;
}

const char *store_source_of(const struct launch *launch, const struct chain_op *op, uint64_t layer)
{
    uint64_t arrays = launch->templates * part_transforms(chain_rows(launch->chain, launch->part));
    return launch_array(launch, op->source) + layer * arrays * values_bytes(&op->values);
}

char *store_target_of(const struct launch *launch, const struct chain_op *op, uint64_t layer,
                      uint64_t layer_bytes)
{
    uint64_t earlier = chain_joins_templates(launch->chain) ? 0 : launch->first_template;
    return launch_array(launch, op->target) +
           (earlier * launch->chain->rows.layers + layer) * layer_bytes;
}

static enum stage_kind kind_of(const struct chain_op *op)
{
    return op->type == &peak_op ? STAGE_PEAK : STAGE_STORE;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    uint64_t layer_bytes;
    return store_stage(chain, op, kind_of(op), part, templates, &layer_bytes);
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    uint64_t layer_bytes;
    struct stage stage =
        store_stage(launch->chain, op, kind_of(op), launch->part, launch->templates, &layer_bytes);
    for (uint64_t layer = 0; layer < launch->chain->rows.layers; layer++)
        launch_stage(launch, &stage, store_source_of(launch, op, layer),
                     store_target_of(launch, op, layer, layer_bytes));
}

const struct op_type store_op = {
    .name = "store", .lower = lower_store, .describe = describe, .run = run
};
const struct op_type peak_op = {
    .name = "peak", .lower = lower_peak, .describe = describe, .run = run
};
