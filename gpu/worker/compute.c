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
    if (stage_is_fold(stage)) {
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
    return padding_of(slot->plan, false, signal, part_transforms(slot->part));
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

/* Makes the spectra of the templates from `first` up to `end`. */
static void fill_templates(const struct computation *work, struct table *table, uint64_t first,
                           uint64_t end)
{
    const struct resident *filter = work->job->filter;
    uint64_t at_once = route_scratch_count(&work->slot->recipe->cut);
    uint64_t source_bytes = filter->bytes / work->chain->filter.templates;
    uint64_t spectrum_bytes = fft_array_bytes(&work->chain->fft, true);
    char *signal = scratch_of(work, SCRATCH_SIGNAL);
    for (; first < end; first += at_once) {
        uint64_t count = smaller(at_once, end - first), bytes = count * spectrum_bytes;
        struct stage load = chain_filter_stage(work->chain, count);
        run_stage(work, &load, filter->samples + first * source_bytes, signal);
        char *spectra = run_fft(work, false, signal, scratch_of(work, SCRATCH_SPECTRUM), count);
        struct device_copy copy = {
            table->memory + first * spectrum_bytes, spectra, bytes, 1, bytes, bytes
        };
        work->target->backend->copy(work->target->device, work->queue, &copy);
    }
}

static void fill_filter(const struct computation *work, struct table *table)
{
    uint64_t granule = divide_up(TABLE_GRANULE_BYTES, fft_array_bytes(&work->chain->fft, true));
    uint64_t first = work->part.first_template / granule;
    uint64_t end = divide_up(work->part.first_template + work->part.templates, granule);
    while (first < end && table->is_filled[first])
        first++;
    while (first < end && table->is_filled[end - 1])
        end--;
    if (first == end)
        return;
    fill_templates(work, table, first * granule,
                   smaller(end * granule, work->chain->filter.templates));
    memset(table->is_filled + first, !compute_has_failed(work->target, work->slot), end - first);
}

static void fill_tables(const struct computation *work)
{
    struct table *window = work->slot->tables[TABLE_WINDOW];
    if (window && !window->is_filled[0]) {
        transfer(work->target, work->queue, work->job->window->samples,
                 &(struct extent){ .width = window->key.bytes }, window->memory);
        window->is_filled[0] = !compute_has_failed(work->target, work->slot);
    }
    if (work->slot->tables[TABLE_FILTER])
        fill_filter(work, work->slot->tables[TABLE_FILTER]);
}

static char *load(const struct computation *work, const char *input)
{
    const struct slot *slot = work->slot;
    const struct chain *chain = work->chain;
    struct stage stage =
        (chain->presums ? chain_presum_stage : chain_load_stage)(chain, work->part);
    if (chain->removes_mean) {
        struct stage mean = chain_mean_stage(chain, work->part);
        run_stage(work, &mean, input, scratch_of(work, SCRATCH_MEANS));
        stage.load.means = scratch_of(work, SCRATCH_MEANS);
    }
    if (slot->tables[TABLE_WINDOW])
        stage.load.window = slot->tables[TABLE_WINDOW]->memory;
    else if (slot->plan)
        stage.load.window = slot->plan->window;
    if (chain->presums) {
        run_stage(work, &stage, input, scratch_of(work, SCRATCH_PRESUMS));
        input = scratch_of(work, SCRATCH_PRESUMS);
        stage = chain_load_stage(chain, work->part);
    }
    run_stage(work, &stage, input, scratch_of(work, SCRATCH_SIGNAL));
    return scratch_of(work, SCRATCH_SIGNAL);
}

/* Returns the bytes of one of the result's layers. */
static uint64_t reduce(const struct computation *work, const char *values, uint64_t first,
                       uint64_t templates)
{
    const struct chain *chain = work->chain;
    struct stage stage = chain_reduce_stage(chain, work->part, templates);
    if (work->job->open_row)
        stage.reduce.open = (struct partial *)work->job->open_row +
                            cut_open_row_index(chain, work->part) + first * stage.reduce.width;
    else
        stage.reduce.closes = true;
    run_stage(work, &stage, values, scratch_of(work, SCRATCH_ROWS));
    return stage.lines * dtype_bytes(stage.target_dtype);
}

/* For `templates` from `first` on, counted among the chunk's own. */
static void store(const struct computation *work, const char *values, uint64_t first,
                  uint64_t templates)
{
    uint64_t layers = chain_layers(work->chain);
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
    uint64_t at_once = work->slot->recipe->cut.templates_at_once;
    char *product = scratch_of(work, SCRATCH_PRODUCT);
    for (uint64_t first = 0; first < work->part.templates; first += at_once) {
        uint64_t count = smaller(at_once, work->part.templates - first);
        uint64_t offset = (work->part.first_template + first) * fft_array_bytes(&chain->fft, true);
        struct stage stage = chain_multiply_stage(chain, work->part, count);
        /* A rehearsal has no filter, and any numbers will do. */
        stage.multiply.templates = table ? table->memory + offset : spectra;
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
                            part_transforms(work.part));
    if (work.chain->filter.templates)
        filter_and_store(&work, spectra);
    else if (slot->route.stores)
        store(&work, spectra, 0, 1);
}
