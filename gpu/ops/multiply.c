/* Multiplies each spectrum by each template's. */
#include "gpu/ops/fft.h"
#include "gpu/ops/filter.h"
#include "gpu/ops/views.h"

static bool lower(struct draft *draft, struct chain_op *op)
{
    struct chain *chain = draft->chain;
    if (!chain->filter.is_plain)
        return false;
    filter_apply_in(draft, op);
    op->work = fft_work(chain);
    op->values.amplitude = 1;
    if (!fft_filters_in_place(chain)) {
        op->result_unit = PER_FFT_ROW;
        op->result_bytes = op->footprint = op->entry_bytes;
        chain->input.needs_stage = true; /* the table is made in the load's array */
        return true;
    }
    op->target = draft->newest = op->source;
    /* The store may then have nothing left to do. */
    if (draft->spec->mode == MODE_CIRCULAR && op->multiply.boost == 0) {
        op->values.amplitude = draft->values.amplitude;
        draft->values.amplitude = 1;
    }
    return true;
}

static struct stage describe(const struct chain *chain, const struct chain_op *op, struct part part,
                             uint64_t templates)
{
    struct stage stage = filter_stage(chain, op, part, STAGE_MULTIPLY);
    stage.amplitude = op->values.amplitude;
    stage_set_lines(&stage, templates * stage.multiply.transforms, stage.size);
    return stage;
}

static void run(const struct launch *launch, const struct chain_op *op)
{
    struct stage stage = op_stage(launch, op);
    const char *spectra = launch_array(launch, op->source),
               *table = launch->tables[RESIDENT_FILTER];
    /* A warm-up has no filter, and squares the first spectrum. Others would race with that. */
    if (!table)
        stage_set_lines(&stage, 1, stage.size);
    stage.multiply.templates = table ? table + launch_template(launch) * op->entry_bytes : spectra;
    launch_stage(launch, &stage, spectra, launch_array(launch, op->target));
}

const struct op_type multiply_op = { .name = "multiply",
                                     .lower = lower,
                                     .describe = describe,
                                     .run = run,
                                     .fill_table = filter_fill_table };
