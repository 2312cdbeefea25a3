#include "gpu/worker/compute.h"

#include "gpu/ops/fft.h"
#include "gpu/ops/gather.h"
#include "gpu/ops/op_type.h"
#include "gpu/worker/transfer.h"
#include "protocol/common/sizes.h"

bool compute_has_failed(const struct target *target, struct slot *slot)
{
    return target->backend->check(target->device, &slot->fault) || slot->fault.code;
}

static struct launch launch_of(const struct slot *slot, char *input, char *scratch)
{
    return (struct launch){ .chain = &slot->recipe->chain,
                            .cut = &slot->recipe->cut,
                            .route = &slot->route,
                            .part = slot->part,
                            .input = input,
                            .scratch = scratch };
}

struct padding compute_padding(const struct slot *slot, char *input, char *scratch)
{
    const struct launch launch = launch_of(slot, input, scratch);
    return fft_padding(&launch);
}

/* Makes the granules of a table that hold the chunk's entries, unless they are there. */
static void make_table(const struct launch *launch, const struct chain_op *op, struct table *table,
                       const char *samples)
{
    const struct span wanted = chain_entries(launch->chain, launch->part);
    uint64_t granule = divide_up(TABLE_GRANULE_BYTES, op->entry_bytes);
    uint64_t first = wanted.first / granule;
    uint64_t end = divide_up(wanted.first + wanted.count, granule);
    while (first < end && table->is_filled[first])
        first++;
    while (first < end && table->is_filled[end - 1])
        end--;
    if (first == end)
        return;
    op->type->fill_table(launch, op, samples, first * granule,
                         smaller(end * granule, launch->chain->filter.entries));
    memset(table->is_filled + first, !launch_has_failed(launch), end - first);
}

static void fill_table(const struct target *target, struct launch *launch,
                       const struct chain_op *op, const struct slot *slot)
{
    const struct device_operands *device = slot->recipe->device;
    struct table *table = slot->tables[op->table_role];
    char *samples = slot->job->operands.residents[op->table_role]->samples;
    if (!samples) {
        samples = device_operand_address(&device->filter);
        launch->filter_view = &device->filter.view;
    }
    launch->tables[op->table_role] = table->memory;
    if (op->type->fill_table) {
        make_table(launch, op, table, samples);
    } else if (!table->is_filled[0]) {
        transfer(target, launch->queue, (struct location){ samples, 0 },
                 &(struct extent){ .width = table->key.bytes }, table->memory);
        table->is_filled[0] = !launch_has_failed(launch);
    }
}

static struct view_part part_of(const struct slot *slot, const struct chain_side *side,
                                const struct device_operand *operand)
{
    return (struct view_part){ &operand->view, device_operand_address(operand),
                               extent_of(&slot->recipe->chain, side, slot->part) };
}

void compute_chunk(const struct target *target, enum queue queue, struct slot *slot, char *input,
                   char *output, char *scratch)
{
    const struct chain *chain = &slot->recipe->chain;
    const struct device_operands *device = slot->recipe->device;
    struct launch launch = launch_of(slot, input, scratch);
    launch.backend = target->backend;
    launch.device = target->device;
    launch.queue = queue;
    launch.fault = &slot->fault;
    launch.output = output;
    launch.state = job_state(slot->job, slot->part);
    if (slot->plan) {
        launch.fft = slot->plan->fft;
        launch.inverse = slot->plan->inverse;
        launch.named_window = slot->plan->window;
        launch.has_work_area = slot->plan->work_bytes > 0;
    }
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        if (op->entry_bytes && slot->tables[op->table_role])
            fill_table(target, &launch, op, slot);
    if (slot->route.gathers) {
        const struct view_part part = part_of(slot, &chain->input, &device->input);
        launch_gather(&launch, &part, input);
    }
    launch_ops(&launch);
    if (slot->route.scatters) {
        const struct view_part part = part_of(slot, &chain->output, &device->output);
        launch_scatter(&launch, output, &part);
    }
}
