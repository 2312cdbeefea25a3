/* The two ops that write the greatest local maxima in place of the values (gpu/stages/peaks.h). The
 * scan's array has its tallies, after two lists for each transform if the templates share those. */
#include <float.h>
#include <math.h>

#include "gpu/ops/store.h"
#include "gpu/ops/values.h"
#include "protocol/common/sizes.h"

#define ROUNDING_MARGIN 1e-3

static uint64_t slices_of(const struct chain *chain)
{
    return divide_up(axes_product(chain->kept), PEAKS_SLICE_POINTS);
}

static uint64_t lists_bytes(const struct chain *chain)
{
    return chain_joins_templates(chain) ? 2 * chain->output.element_bytes : 0;
}

/* It errs low, by more than rounding can explain, and is 0 where a power's range is in doubt. */
static double least_power(const struct draft *draft, const struct chain_op *op)
{
    const struct stage_store *store = &op->store;
    double threshold = draft->spec->threshold, doubling = fmax(store->doubling, 1);
    double least = (store->takes_db ? pow(10, threshold / 10) : threshold) / doubling;
    if (least <= 0)
        return 0;
    least /= fabs(store->factor);
    least *= (1 - ROUNDING_MARGIN) * (op->values.value == VALUE_POWER ? 1 : least);
    return least >= FLT_MIN / FLT_EPSILON && least <= FLT_MAX ? least : 0;
}

static void configure(const struct draft *draft, struct chain_op *op)
{
    const struct spec *spec = draft->spec;
    store_configure(draft, op);
    op->needs_launch = true;
    op->peaks.threshold = spec->threshold;
    op->peaks.least_power = least_power(draft, op);
    op->peaks.count = (uint32_t)spec->peaks;
    op->peaks.parts = spec->reduce || spec->average ? 0 : spec_gives_real(spec) ? 1 : 2;
}

static bool lower_scan(struct draft *draft, struct chain_op *op)
{
    const struct chain *chain = draft->chain;
    if (!draft->spec->peaks)
        return false;
    configure(draft, op);
    op->result_unit = PER_RESULT_ROW;
    op->result_bytes = op->footprint =
        lists_bytes(chain) + chain->rows.layers * slices_of(chain) * sizeof(struct peak_tally);
    draft->newest = op->source;
    return true;
}

static bool lower_select(struct draft *draft, struct chain_op *op)
{
    struct chain *chain = draft->chain;
    if (!draft->spec->peaks)
        return false;
    configure(draft, op);
    op->second_source = op[-1].target;
    /* For each record it may go through all tallies, and one slice again. */
    uint64_t points = smaller(axes_product(chain->kept), PEAKS_SLICE_POINTS);
    op->work = draft->spec->peaks * chain->rows.layers *
               (round_up(points, STRIP_POINTS) * dtype_bytes(op->values.dtype) +
                slices_of(chain) * sizeof(struct peak_tally));
    op->state_bytes = chain_joins_templates(chain) ? chain->output.element_bytes : 0;
    chain->output.needs_stage = true;
    draft->newest = ARRAY_NONE;
    return true;
}

static struct stage describe_any(const struct chain *chain, const struct chain_op *op,
                                 struct part part, uint64_t templates, uint64_t *layer_bytes)
{
    bool is_scan = op->type == &peaks_scan_op;
    struct stage stage = store_stage(chain, op, is_scan ? STAGE_PEAKS_SCAN : STAGE_PEAKS_SELECT,
                                     part, templates, layer_bytes);
    stage.peaks = op->peaks;
    stage.peaks.members = chain_joins_templates(chain) ? templates : 1;
    stage.peaks.per_template = stage.lines / templates;
    stage.slices = slices_of(chain);
    stage.lines = is_scan ? stage.lines * chain->rows.layers * stage.slices
                          : stage.lines / stage.peaks.members;
    return stage;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    uint64_t layer_bytes;
    return describe_any(chain, op, part, templates, &layer_bytes);
}

static struct peak_tally *tallies_in(const struct launch *launch, char *array)
{
    return (struct peak_tally *)(array +
                                 part_transforms(launch->part) * lists_bytes(launch->chain));
}

static void run_scan(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    stage.peaks.tallies = tallies_in(launch, launch_array(launch, op->target));
    launch_stage(launch, &stage, launch_array(launch, op->source), NULL);
}

static void run_select(const struct launch *launch, const struct chain_op *op)
{
    const struct chain *chain = launch->chain;
    uint64_t layer_bytes;
    struct stage stage = describe_any(chain, op, launch->part, launch->templates, &layer_bytes);
    struct stage_peaks *peaks = &stage.peaks;
    char *array = launch_array(launch, op->second_source);
    peaks->tallies = tallies_in(launch, array);
    peaks->first_template = launch_template(launch);
    peaks->is_last = !chain_joins_templates(chain) || launch_is_last_round(launch);
    if (chain_joins_templates(chain)) {
        peaks->has_earlier = peaks->first_template > 0;
        peaks->merged = (double *)array;
        peaks->kept = (double *)(launch->state ? launch->state
                                               : array + stage.lines * chain->output.element_bytes);
    }
    for (uint64_t layer = 0; layer < chain->rows.layers; layer++) {
        launch_stage(launch, &stage, store_source_of(launch, op, layer),
                     store_target_of(launch, op, layer, layer_bytes));
        peaks->tallies += stage.lines * stage.slices;
    }
}

const struct op_type peaks_scan_op = {
    .name = "peaks_scan", .lower = lower_scan, .describe = describe, .run = run_scan
};
const struct op_type peaks_select_op = {
    .name = "peaks_select", .lower = lower_select, .describe = describe, .run = run_select
};
