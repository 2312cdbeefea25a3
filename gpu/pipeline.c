#include "gpu/pipeline.h"

#include "gpu/sizes.h"
#include "gpu/transfer.h"

/* Up to here, reading mapped memory beats starting two copies. */
#define EXPRESS_BYTES (256 * KIB)

int slot_open(struct slot *slot, const struct target *target, struct fault *fault)
{
    for (int mark = 0; mark < MARK_COUNT; mark++)
        if (target->backend->event_create(target->device, mark != MARK_UNTIMED_END,
                                          &slot->marks[mark], fault))
            return fault->code;
    return 0;
}

void slot_close(struct slot *slot, const struct target *target)
{
    for (int mark = 0; mark < MARK_COUNT; mark++)
        if (slot->marks[mark])
            target->backend->event_destroy(target->device, slot->marks[mark]);
}

static bool is_aligned(const char *array, uint64_t offset, uint64_t alignment)
{
    return ((uintptr_t)array + offset) % alignment == 0;
}

static bool is_addressable(const struct job *job)
{
    return !job->is_rehearsal && job->cut.steps == job->chain.steps &&
           is_aligned(job->input, 0, dtype_bytes(job->chain.input.dtype)) &&
           is_aligned(job->output, 0, dtype_bytes(job->chain.output.dtype));
}

bool pipeline_suits_express(const struct job *job)
{
    const struct chain *chain = &job->chain;
    struct part all = { .planes = chain->planes, .steps = chain->steps };
    return is_addressable(job) && !chain->input.is_reordered && !chain->output.is_reordered &&
           chain_extent(chain, &chain->input, all).width <= EXPRESS_BYTES &&
           chain_extent(chain, &chain->output, all).width <= EXPRESS_BYTES;
}

struct route pipeline_route(const struct target *target, enum line lane, const struct job *job,
                            struct part part, const struct plan *plan)
{
    const struct chain *chain = &job->chain;
    bool is_host = target->info.is_host;
    if (lane != LINE_EXPRESS && !(is_host && (job->is_rehearsal || is_addressable(job))))
        return cut_copied_route(chain, &job->cut);

    /* An FFT on host memory must stay within the job's rows, and cross the link only once. */
    bool is_padded = job->cut.fft.count > chain_transforms(chain, part);
    bool has_passes = !is_host && plan && (plan->work_bytes > 0 || plan->key.rank > 1);
    uint64_t input_offset = chain_extent(chain, &chain->input, part).offset;
    uint64_t output_offset = chain_extent(chain, &chain->output, part).offset;
    struct route route = {
        .is_direct = true,
        .loads = chain->input.needs_stage || is_padded || has_passes ||
                 !is_aligned(job->input, input_offset, FFT_ALIGNMENT),
        .stores = chain->output.needs_stage || is_padded || has_passes ||
                  !is_aligned(job->output, output_offset, FFT_ALIGNMENT),
    };
    if (!job->is_rehearsal && job->input == job->output && !route.loads)
        route.stores = true;
    cut_size_route(chain, &job->cut, &route);
    return route;
}

static void run_stage(const struct target *target, enum queue queue, const struct slot *slot,
                      enum stage_kind kind, const void *from, void *to)
{
    struct stage stage = chain_stage(&slot->chunk.job->chain, kind, slot->chunk.part);
    stage.source = from;
    stage.target = to;
    target->backend->stage(target->device, queue, &stage);
}

/* A step that could not be queued leaves another client's data where its result belongs, so nothing
 * that writes to the client may follow it. */
static bool has_failed(const struct target *target, struct slot *slot)
{
    return target->backend->check(target->device, &slot->fault) || slot->fault.code;
}

static void compute(const struct target *target, enum queue queue, struct slot *slot, char *input,
                    char *output, char *scratch)
{
    const struct chain *chain = &slot->chunk.job->chain;
    const struct route *route = &slot->route;
    char *spectrum = input;
    if (route->loads) {
        run_stage(target, queue, slot, STAGE_LOAD, input, scratch);
        spectrum = scratch;
    }
    if (slot->plan && !has_failed(target, slot)) {
        uint64_t count = chain_transforms(chain, slot->chunk.part);
        uint64_t padding = excess(slot->plan->key.count, count), bytes = chain->input.fft_bytes;
        /* Another client's samples may lie in the rows that fill the plan's count. */
        if (padding)
            target->backend->zero(target->device, queue, spectrum + count * bytes, padding * bytes);
        char *result = route->stores ? scratch + route->scratch_input : output;
        char *work = slot->plan->work_bytes ? scratch + route_scratch_bytes(route) : NULL;
        target->backend->fft_run(target->device, queue, slot->plan->fft, spectrum, result, work,
                                 count);
        spectrum = result;
    }
    if (route->stores && !has_failed(target, slot))
        run_stage(target, queue, slot, STAGE_STORE, spectrum, output);
}

static void mark(const struct target *target, enum queue queue, struct slot *slot, enum mark which)
{
    target->backend->event_record(target->device, queue, slot->marks[which]);
    slot->last_mark = which;
}

static void launch_direct(const struct target *target, enum line lane, struct slot *slot,
                          char *scratch)
{
    const struct job *job = slot->chunk.job;
    const struct chain *chain = &job->chain;
    enum queue queue = lane == LINE_EXPRESS ? QUEUE_EXPRESS : QUEUE_COMPUTE;
    if (job->is_timed)
        mark(target, queue, slot, MARK_COMPUTE_START);
    if (!job->is_rehearsal)
        compute(target, queue, slot,
                job->input + chain_extent(chain, &chain->input, slot->chunk.part).offset,
                job->output + chain_extent(chain, &chain->output, slot->chunk.part).offset,
                scratch);
    mark(target, queue, slot, job->is_timed ? MARK_COMPUTE_END : MARK_UNTIMED_END);
}

/* A rehearsal computes on whatever the slot holds, which makes the driver load the kernels. */
static void launch_copied(const struct target *target, struct slot *slot, char *memory,
                          char *scratch)
{
    const struct job *job = slot->chunk.job;
    const struct chain *chain = &job->chain;
    char *output = memory + slot->route.slot_input;

    mark(target, QUEUE_UPLOAD, slot, MARK_UPLOAD_START);
    if (!job->is_rehearsal)
        transfer(target, QUEUE_UPLOAD, job->input,
                 chain_extent(chain, &chain->input, slot->chunk.part), memory);
    mark(target, QUEUE_UPLOAD, slot, MARK_UPLOAD_END);

    target->backend->event_await(target->device, QUEUE_COMPUTE, slot->marks[MARK_UPLOAD_END]);
    mark(target, QUEUE_COMPUTE, slot, MARK_COMPUTE_START);
    compute(target, QUEUE_COMPUTE, slot, memory, output, scratch);
    mark(target, QUEUE_COMPUTE, slot, MARK_COMPUTE_END);

    target->backend->event_await(target->device, QUEUE_DOWNLOAD, slot->marks[MARK_COMPUTE_END]);
    mark(target, QUEUE_DOWNLOAD, slot, MARK_DOWNLOAD_START);
    if (!job->is_rehearsal && !has_failed(target, slot))
        transfer(target, QUEUE_DOWNLOAD, job->output,
                 chain_extent(chain, &chain->output, slot->chunk.part), output);
    mark(target, QUEUE_DOWNLOAD, slot, MARK_DOWNLOAD_END);
}

void pipeline_launch(const struct target *target, enum line lane, struct slot *slot, char *memory,
                     char *scratch)
{
    slot->fault.code = 0;
    if (slot->route.is_direct)
        launch_direct(target, lane, slot, scratch);
    else
        launch_copied(target, slot, memory, scratch);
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
    times.compute_ns = elapsed(target, slot, MARK_COMPUTE_START);
    if (!slot->route.is_direct) {
        times.upload_ns = elapsed(target, slot, MARK_UPLOAD_START);
        times.download_ns = elapsed(target, slot, MARK_DOWNLOAD_START);
    }
    return times;
}
