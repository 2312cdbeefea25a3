/* The two ops that write the client's array. A store scales, shifts and crops each transform's
 * values; where that would be a plain copy, a route may leave it out. A peak writes only the
 * greatest of the same values. */
#include <string.h>

#include "gpu/ops/fft.h"
#include "gpu/ops/op_type.h"
#include "gpu/ops/values.h"
#include "gpu/ops/views.h"

/* The point of the FFT's result that comes first in the job's. */
static uint64_t first_point(const struct draft *draft, uint32_t position)
{
    const struct spec *spec = draft->spec;
    uint64_t length = draft->lengths[draft->roles[position]];
    uint64_t first = spec->first_bin[position];
    if (spec->fftshift && !spec_halves(spec, GIVES_HALF, position))
        first += (length + 1) / 2;
    if (!spec->length_count) {
        uint64_t overlap = geometry_filter_size(spec, position) - 1;
        first = draft->has_blocks ? overlap : first + geometry_mode_start(spec, position);
        if (transform_has(spec->transform, CONJUGATES_FILTER))
            first += length - overlap;
    }
    return first % length;
}

static bool lower_store(struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    struct chain *chain = draft->chain;
    struct stage_store *store = &op->store;
    values_take(draft, op);
    store->scale = spec->scale != 0 ? spec->scale : 1;
    store->is_one_sided = spec->one_sided;
    store->takes_db = spec->form == FORM_DB;
    store->axis_count = spec->axis_count;
    for (int axis = 0; axis < STAGE_AXES; axis++)
        chain->kept[axis] = 1;
    for (uint32_t i = 0; i < spec->axis_count; i++) {
        int role = draft->roles[i];
        chain->kept[role] = draft->has_blocks ? chain->input.slide.hop : geometry_kept(spec, i);
        store->axes[i] = (uint8_t)role;
        store->first[role] = first_point(draft, i);
        store->wraps[role] = chain->kept[role] == spec->lengths[i] &&
                             !spec_halves(spec, GIVES_HALF, i) && !spec_is_real_to_real(spec);
    }
    op->work = chain->output.fft_bytes;
    bool follows_transform = op[-1].type == &fft_op || op[-1].type == &posttwiddle_op ||
                             (op[-1].type == &inverse_fft_op && spec->mode == MODE_CIRCULAR &&
                              fft_filters_in_place(chain));
    chain->output.needs_stage |= !follows_transform || op->values.amplitude != 1 ||
                                 store->scale != 1 || spec->form || spec->fftshift;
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

/* One layer of each template. The layers lie `layer_bytes` apart in the client's array. */
static struct stage describe_layer(const struct chain *chain, const struct chain_op *op,
                                   struct part part, uint64_t templates, uint64_t *layer_bytes)
{
    struct stage stage = values_stage(chain, op, op->type == &peak_op ? STAGE_PEAK : STAGE_STORE);
    struct part rows = chain_rows(chain, part);
    stage.store = op->store;
    uint64_t layer = view_plane(&stage.view, chain, &chain->output, rows);
    uint64_t layers = chain->rows.layers, transforms = templates * part_transforms(rows);
    view_add_batch(&stage.view, part.planes, part.templates * layers * layer);
    view_add_batch(&stage.view, templates, layers * layer);
    *layer_bytes = layer * chain->output.element_bytes;
    memcpy(stage.view.extent, chain->kept, sizeof chain->kept);
    stage_set_lines(&stage, transforms, chain->kept);
    if (stage.kind == STAGE_PEAK) {
        stage.lines = transforms;
        stage.line_length = axes_product(chain->kept);
    }
    return stage;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    uint64_t layer_bytes;
    return describe_layer(chain, op, part, templates, &layer_bytes);
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    const struct chain *chain = launch->chain;
    uint64_t layers = chain->rows.layers, target_bytes;
    struct stage stage = describe_layer(chain, op, launch->part, launch->templates, &target_bytes);
    uint64_t transforms = launch->templates * part_transforms(chain_rows(chain, launch->part));
    uint64_t source_bytes = transforms * axes_product(stage.size) * dtype_bytes(stage.source_dtype);
    const char *source = launch_array(launch, op->source);
    char *target =
        launch_array(launch, op->target) + launch->first_template * layers * target_bytes;
    for (uint64_t layer = 0; layer < layers; layer++)
        launch_stage(launch, &stage, source + layer * source_bytes, target + layer * target_bytes);
}

const struct op_type store_op = {
    .name = "store", .lower = lower_store, .describe = describe, .run = run
};
const struct op_type peak_op = {
    .name = "peak", .lower = lower_peak, .describe = describe, .run = run
};
