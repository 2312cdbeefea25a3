#include "gpu/worker/compute.h"

#include "gpu/chain/chain_stages.h"
#include "gpu/worker/transfer.h"
#include "protocol/common/sizes.h"

struct computation {
    const struct target *target;
    enum queue queue;
    struct slot *slot;
    const struct job *job;
    const struct chain *chain;
    struct part part;
    char *output, *scratch;
};

bool compute_has_failed(const struct target *target, struct slot *slot)
{
    return target->backend->check(target->device, &slot->fault) || slot->fault.code;
}

static void *scratch_of(const struct computation *work, enum scratch part)
{
    return work->scratch + work->slot->route.scratch_at[part];
}

static void run_stage(const struct computation *work, struct stage *stage, const void *from,
                      void *to)
{
    if (stage->lines == 0 || compute_has_failed(work->target, work->slot))
        return;
    stage->source = from;
    stage->target = to;
    if (stage->kind >= STAGE_MEAN) {
        stage->partials = scratch_of(work, SCRATCH_PARTIALS);
        stage_slice(stage, work->slot->route.partials);
    }
    work->target->backend->stage(work->target->device, work->queue, stage);
}

/* The rows that fill the plan's count. Another client's samples may lie there. */
static struct padding padding_of(const struct plan *plan, bool is_inverse, char *rows,
                                 uint64_t count)
{
    uint64_t bytes = fft_array_bytes(&plan->key.fft, is_inverse);
    return (struct padding){ rows + count * bytes, excess(plan->key.fft.count, count) * bytes };
}

struct padding compute_padding(const struct slot *slot, char *input, char *scratch)
{
    const struct chain *chain = &slot->recipe->chain;
    if (chain->fft.rank == 0)
        return (struct padding){ 0 };
    char *signal = slot->route.loads ? scratch + slot->route.scratch_at[SCRATCH_SIGNAL] : input;
    return padding_of(slot->plan, false, signal, chain_transforms(chain, slot->part));
}

/* Returns where the result is: at `from` if the FFT has only one point. */
static char *run_fft(const struct computation *work, bool is_inverse, char *from, char *to,
                     uint64_t count)
{
    const struct target *target = work->target;
    const struct plan *plan = work->slot->plan;
    if (work->chain->fft.rank == 0)
        return from;
    if (count == 0 || compute_has_failed(target, work->slot))
        return to;
    struct padding padding = padding_of(plan, is_inverse, from, count);
    if (padding.bytes && !work->slot->route.is_merged)
        target->backend->zero(target->device, work->queue, padding.start, padding.bytes);
    target->backend->fft_run(target->device, work->queue, is_inverse ? plan->inverse : plan->fft,
                             from, to, plan->work_bytes ? scratch_of(work, SCRATCH_WORK) : NULL,
                             count);
    return to;
}

static void fill_filter(const struct computation *work, struct table *table)
{
    const struct chain_filter *filter = &work->chain->filter;
    const struct cut *cut = &work->slot->recipe->cut;
    uint64_t at_once = larger(cut->plan.fft.count, cut->templates);
    uint64_t source_bytes = work->job->filter->bytes / filter->templates;
    uint64_t spectrum_bytes = table->key.bytes / filter->templates;
    char *signal = scratch_of(work, SCRATCH_SIGNAL);
    for (uint64_t first = 0; first < filter->templates; first += at_once) {
        uint64_t count = smaller(at_once, filter->templates - first),
                 bytes = count * spectrum_bytes;
        struct stage load = chain_filter_stage(work->chain, count);
        run_stage(work, &load, work->job->filter->samples + first * source_bytes, signal);
        char *spectra = run_fft(work, false, signal, scratch_of(work, SCRATCH_SPECTRUM), count);
        struct device_copy copy = {
            table->memory + first * spectrum_bytes, spectra, bytes, 1, bytes, bytes
        };
        work->target->backend->copy(work->target->device, work->queue, &copy);
    }
}

static void fill_tables(const struct computation *work)
{
    for (enum table_use use = 0; use < TABLE_USE_COUNT; use++) {
        struct table *table = work->slot->tables[use];
        if (!table || table->is_filled)
            continue;
        if (use == TABLE_FILTER)
            fill_filter(work, table);
        else
            transfer(work->target, work->queue, work->job->window->samples,
                     (struct extent){ 0, table->key.bytes, 1, 0 }, table->memory);
        table->is_filled = !compute_has_failed(work->target, work->slot);
    }
}

static char *load(const struct computation *work, const char *input)
{
    const struct slot *slot = work->slot;
    struct stage stage = chain_load_stage(work->chain, work->part);
    if (work->chain->removes_mean) {
        struct stage mean = chain_mean_stage(work->chain, work->part);
        run_stage(work, &mean, input, scratch_of(work, SCRATCH_MEANS));
        stage.load.means = scratch_of(work, SCRATCH_MEANS);
    }
    if (slot->tables[TABLE_WINDOW])
        stage.load.window = slot->tables[TABLE_WINDOW]->memory;
    else if (slot->plan)
        stage.load.window = slot->plan->window;
    run_stage(work, &stage, input, scratch_of(work, SCRATCH_SIGNAL));
    return scratch_of(work, SCRATCH_SIGNAL);
}

/* Returns the bytes of one of the result's layers. */
static uint64_t reduce(const struct computation *work, const char *values, uint64_t first,
                       uint64_t templates)
{
    const struct chain *chain = work->chain;
    struct stage stage = chain_reduce_stage(chain, work->part, templates);
    uint64_t plane = chain->is_stream ? work->part.plane : 0;
    if (work->job->open_row)
        stage.reduce.open =
            (struct partial *)work->job->open_row +
            (plane * larger(chain->filter.templates, 1) + first) * stage.reduce.width;
    else
        stage.reduce.closes = true;
    run_stage(work, &stage, values, scratch_of(work, SCRATCH_ROWS));
    return stage.lines * dtype_bytes(stage.target_dtype);
}

/* For `templates` from `first` on. */
static void store(const struct computation *work, const char *values, uint64_t first,
                  uint64_t templates)
{
    uint64_t layers = work->chain->reduce.kind == REDUCE_MEAN_MAX ? 2 : 1;
    uint64_t source_bytes = 0, target_bytes;
    if (work->chain->reduce.kind) {
        source_bytes = reduce(work, values, first, templates);
        values = scratch_of(work, SCRATCH_ROWS);
    }
    struct stage stage = chain_store_stage(work->chain, work->part, templates, &target_bytes);
    for (uint64_t layer = 0; layer < layers; layer++)
        run_stage(work, &stage, values + layer * source_bytes,
                  work->output + (first * layers + layer) * target_bytes);
}

static void filter_and_store(const struct computation *work, const char *spectra)
{
    const struct chain *chain = work->chain;
    const struct table *table = work->slot->tables[TABLE_FILTER];
    uint64_t at_once = work->slot->recipe->cut.templates;
    char *product = scratch_of(work, SCRATCH_PRODUCT);
    for (uint64_t first = 0; first < chain->filter.templates; first += at_once) {
        uint64_t count = smaller(at_once, chain->filter.templates - first);
        struct stage stage = chain_multiply_stage(chain, work->part, count);
        /* A rehearsal has no filter, and any numbers will do. */
        stage.multiply.templates =
            table ? table->memory + first * fft_array_bytes(&chain->fft, true) : spectra;
        run_stage(work, &stage, spectra, product);
        store(work,
              run_fft(work, true, product, scratch_of(work, SCRATCH_SIGNAL),
                      count * stage.multiply.transforms),
              first, count);
        if (!table)
            break;
    }
}

void compute_chunk(const struct target *target, enum queue queue, struct slot *slot, char *input,
                   char *output, char *scratch)
{
    const struct computation work = { target,     queue,  slot,   slot->job, &slot->recipe->chain,
                                      slot->part, output, scratch };
    fill_tables(&work);
    char *signal = slot->route.loads ? load(&work, input) : input;
    char *spectra = run_fft(&work, false, signal,
                            slot->route.stores ? scratch_of(&work, SCRATCH_SPECTRUM) : output,
                            chain_transforms(work.chain, work.part));
    if (work.chain->filter.templates)
        filter_and_store(&work, spectra);
    else if (slot->route.stores)
        store(&work, spectra, 0, 1);
}
