#include "gpu/worker/pipeline.h"

#include "gpu/worker/compute.h"
#include "gpu/worker/transfer.h"
#include "protocol/common/sizes.h"

/* Up to here, reading mapped memory beats starting two copies. */
#define EXPRESS_BYTES (256 * KIB)
#define MOVES_BYTES (2 * SLOT_MOST_CHUNKS * sizeof(struct move))

int slot_open(struct slot *slot, enum backlog lane, const struct target *target,
              struct fault *fault)
{
    for (int mark = 0; mark < MARK_COUNT; mark++)
        if (target->backend->event_create(target->device, mark != MARK_UNTIMED_END,
                                          &slot->marks[mark], fault))
            return fault->code;
    if (lane != BACKLOG_EXPRESS)
        return 0;
    slot->moves = target_map(target, MOVES_BYTES, fault);
    return slot->moves ? 0 : fault->code;
}

void slot_close(struct slot *slot, const struct target *target)
{
    target_unmap(target, slot->moves, MOVES_BYTES);
    for (int mark = 0; mark < MARK_COUNT; mark++)
        if (slot->marks[mark])
            target->backend->event_destroy(target->device, slot->marks[mark]);
}

static bool is_aligned(const char *array, uint64_t offset, uint64_t alignment)
{
    return is_multiple((uintptr_t)array + offset, alignment);
}

bool pipeline_can_address(const struct job *job)
{
    const struct chain *chain = &job->recipe->chain;
    /* A stream's piece is cut where a reduction's row ends, however small it is. Frames may leave
     * out the end of each band. */
    bool is_contiguous = cut_keeps_steps_whole(chain, &job->recipe->cut) &&
                         !(chain->input.slides && chain->input.bands > 1) &&
                         ((chain->input.bands == 1 && chain->output.bands == 1) ||
                          cut_first(chain, &job->recipe->cut).steps == chain->steps);
    return !job->is_warmup && !gate_spool_bytes(job->gate) && is_contiguous && !chain->carried &&
           is_aligned(job->operands.input, 0, dtype_bytes(chain->input.dtype)) &&
           is_aligned(job->operands.output, 0, dtype_bytes(chain->output.dtype));
}

bool pipeline_suits_express(const struct recipe *recipe)
{
    const struct chain *chain = &recipe->chain;
    const struct chain_side *input = &chain->input;
    return !recipe->device && !input->is_reordered && !chain->output.is_reordered &&
           !chain->is_stream && !recipe->state_bytes && !input->packets.header &&
           tables_bytes(chain) == 0 && recipe->cost <= EXPRESS_BYTES &&
           chain->planes * side_plane_bytes(input) <= EXPRESS_BYTES;
}

/* How a chunk could use one of its operands where that lies. */
struct access {
    bool is_possible; /* its samples are contiguous and aligned */
    bool suits_fft;
};

static struct access access_to(const struct chain *chain, const struct chain_side *side,
                               struct location place, struct part part)
{
    struct extent extent = extent_of(chain, side, part);
    bool wraps = place.wrap && extent.offset % place.wrap + extent.width > place.wrap;
    return (struct access){ .is_possible = extent.rank == 0 && !wraps && !side->packets.header &&
                                           is_aligned(place.memory, 0, dtype_bytes(side->dtype)),
                            .suits_fft = is_aligned(place.memory, extent.offset, FFT_ALIGNMENT) };
}

/* Whether the bulk lane's ops could take this side for a dense array of their own. */
static bool is_in_reach(const struct target *target, const struct chain_side *side,
                        const struct device_operand *operand)
{
    return side->is_on_device ? operand->is_dense || !operand->memory : target->info.is_host;
}

struct route pipeline_route(const struct target *target, enum backlog lane, const struct job *job,
                            struct part part, const struct plan *plan)
{
    const struct chain *chain = &job->recipe->chain;
    const struct operands *operands = &job->operands;
    bool is_host = target->info.is_host, is_express = lane == BACKLOG_EXPRESS;
    const struct device_operands *device = job->recipe->device;
    if (!is_express && !is_host && !device)
        return route_copied(chain, &job->recipe->cut);

    struct access input = access_to(chain, &chain->input, gate_input(job), part);
    struct access output = access_to(chain, &chain->output, gate_output(job), part);
    struct route route = {
        .input_is_direct = is_express || job->is_warmup || (input.is_possible && !chain->carried),
        .output_is_direct = is_express || job->is_warmup || output.is_possible,
    };
    if (device) {
        route.input_is_direct &= is_in_reach(target, &chain->input, &device->input);
        route.output_is_direct &= is_in_reach(target, &chain->output, &device->output);
        route.gathers = chain->input.is_on_device && !route.input_is_direct;
        route.scatters = chain->output.is_on_device && !route.output_is_direct;
    }
    /* An FFT on host memory must stay within the job's rows, and cross the link only once. */
    bool is_padded = job->recipe->cut.plan.fft.count > part_transforms(part);
    bool has_passes =
        is_express && !is_host && plan && (plan->work_bytes > 0 || plan->key.fft.rank > 1);
    bool needs_scratch = is_padded || has_passes;
    route.loads =
        chain->input.needs_stage || (route.input_is_direct && (needs_scratch || !input.suits_fft));
    route.stores = chain->output.needs_stage ||
                   (route.output_is_direct && (needs_scratch || !output.suits_fft));
    if (!job->is_warmup && operands->input == operands->output && !route.loads)
        route.stores = true;
    route_size(&route, chain, &job->recipe->cut);
    return route;
}

static void mark(const struct target *target, enum queue queue, struct slot *slot, enum mark which)
{
    target->backend->event_record(target->device, queue, slot->marks[which]);
    slot->last_mark = which;
}

/* Where a chunk's part of an operand starts. */
static char *part_of(const struct slot *slot, const struct chain_side *side, struct location place)
{
    /* A job may take or give no samples, and C forbids adding even 0 to NULL. */
    static char nothing;
    if (!place.memory)
        place.memory = &nothing;
    return location_at(place, extent_of(&slot->recipe->chain, side, slot->part).offset);
}

static void compute(const struct target *target, enum queue queue, struct slot *slot, char *memory,
                    char *scratch)
{
    const struct chain *chain = &slot->recipe->chain;
    const struct route *route = &slot->route;
    char *input =
        route->input_is_direct ? part_of(slot, &chain->input, gate_input(slot->job)) : memory;
    char *output = route->output_is_direct ? part_of(slot, &chain->output, gate_output(slot->job))
                                           : memory + route->slot_input;
    compute_chunk(target, queue, slot, input, output, scratch);
}

/* The express queue runs in order, so its batches can share one place after the scratch arrays. */
static void compute_merged(const struct target *target, struct slot *slot, char *scratch)
{
    const struct chain *chain = &slot->recipe->chain;
    uint64_t input_bytes = side_plane_bytes(&chain->input);
    uint64_t output_bytes = side_plane_bytes(&chain->output);
    char *input = scratch + route_scratch_bytes(&slot->route) +
                  round_up(slot->plan ? slot->plan->work_bytes : 0, DEVICE_ALIGNMENT);
    char *output = input + slot->route.slot_input;
    struct move *gather = slot->moves, *scatter = gather + SLOT_MOST_CHUNKS;
    uint32_t count = (uint32_t)slot->chunk_count;
    for (uint64_t i = 0, first = 0; i < count; i++) {
        const struct job *job = slot->chunks[i].job;
        uint64_t planes = slot->chunks[i].part.planes;
        gather[i] =
            (struct move){ input + first * input_bytes, job->operands.input, planes * input_bytes };
        scatter[i] = (struct move){ job->operands.output, output + first * output_bytes,
                                    planes * output_bytes };
        first += planes;
    }
    target->backend->move(target->device, QUEUE_EXPRESS,
                          &(struct moves){ gather, count, compute_padding(slot, input, scratch) });
    compute_chunk(target, QUEUE_EXPRESS, slot, input, output, scratch);
    if (!compute_has_failed(target, slot))
        target->backend->move(target->device, QUEUE_EXPRESS,
                              &(struct moves){ .list = scatter, .count = count });
}

static void launch_upload(const struct target *target, struct slot *slot, char *memory)
{
    mark(target, QUEUE_UPLOAD, slot, MARK_UPLOAD_START);
    if (!slot->job->is_warmup)
        transfer_input(target, slot->job, slot->part, memory);
    mark(target, QUEUE_UPLOAD, slot, MARK_UPLOAD_END);
    target->backend->event_await(target->device, QUEUE_COMPUTE, slot->marks[MARK_UPLOAD_END]);
}

static void launch_download(const struct target *target, struct slot *slot, char *memory)
{
    target->backend->event_await(target->device, QUEUE_DOWNLOAD, slot->marks[MARK_COMPUTE_END]);
    mark(target, QUEUE_DOWNLOAD, slot, MARK_DOWNLOAD_START);
    if (!slot->job->is_warmup && !compute_has_failed(target, slot))
        transfer_output(target, slot->job, slot->part, memory + slot->route.slot_input);
    mark(target, QUEUE_DOWNLOAD, slot, MARK_DOWNLOAD_END);
}

/* Copies between a wrapped operand's window and its spool. */
static void launch_spooling(const struct target *target, struct slot *slot)
{
    const struct operands *operands = &slot->job->operands;
    const struct extent extent = { .offset = slot->action.first, .width = slot->action.bytes };
    bool is_fill = slot->action.kind == CHUNK_FILL;
    enum queue queue = is_fill ? QUEUE_UPLOAD : QUEUE_DOWNLOAD;
    struct location spool = (is_fill ? gate_input : gate_output)(slot->job);
    struct location window = is_fill ? (struct location){ operands->input, operands->input_wrap }
                                     : (struct location){ operands->output, operands->output_wrap };
    mark(target, queue, slot, is_fill ? MARK_UPLOAD_START : MARK_DOWNLOAD_START);
    transfer(target, queue, window, &extent, location_at(spool, extent.offset));
    mark(target, queue, slot, is_fill ? MARK_UPLOAD_END : MARK_DOWNLOAD_END);
}

static void launch_compute(const struct target *target, enum queue queue, struct slot *slot,
                           char *memory, char *scratch)
{
    bool uploads = route_uploads(&slot->route), downloads = route_downloads(&slot->route);
    bool is_timed = slot->is_timed || uploads || downloads;
    if (uploads)
        launch_upload(target, slot, memory);
    if (is_timed)
        mark(target, queue, slot, MARK_COMPUTE_START);
    /* A warm-up has no operands. It computes on whatever its slot holds, if it has one, which makes
     * the driver load the kernels. */
    if (slot->route.is_merged)
        compute_merged(target, slot, scratch);
    else if (!slot->job->is_warmup || (uploads && downloads))
        compute(target, queue, slot, memory, scratch);
    mark(target, queue, slot, is_timed ? MARK_COMPUTE_END : MARK_UNTIMED_END);
    if (downloads)
        launch_download(target, slot, memory);
}

void pipeline_launch(const struct target *target, enum backlog lane, struct slot *slot,
                     char *memory, char *scratch)
{
    slot->fault.code = 0;
    if (slot->action.kind == CHUNK_COMPUTE)
        launch_compute(target, lane == BACKLOG_EXPRESS ? QUEUE_EXPRESS : QUEUE_COMPUTE, slot,
                       memory, scratch);
    else
        launch_spooling(target, slot);
    target->backend->check(target->device, &slot->fault);
}

static uint64_t elapsed(const struct target *target, const struct slot *slot, enum mark start)
{
    return target->backend->event_elapsed_ns(target->device, slot->marks[start],
                                             slot->marks[start + 1]);
}

struct job_times pipeline_times(const struct target *target, const struct slot *slot)
{
    struct job_times times = { 0 };
    if (slot->fault.code || slot->last_mark == MARK_UNTIMED_END)
        return times;
    enum chunk_kind kind = slot->action.kind;
    bool computes = kind == CHUNK_COMPUTE;
    if (computes)
        times.compute_ns = elapsed(target, slot, MARK_COMPUTE_START);
    if (computes ? route_uploads(&slot->route) && !slot->job->operands.input_wrap
                 : kind == CHUNK_FILL)
        times.upload_ns = elapsed(target, slot, MARK_UPLOAD_START);
    if (computes ? route_downloads(&slot->route) && !slot->job->operands.output_wrap
                 : kind == CHUNK_DRAIN)
        times.download_ns = elapsed(target, slot, MARK_DOWNLOAD_START);
    return times;
}
