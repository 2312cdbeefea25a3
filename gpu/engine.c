#include "gpu/engine.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/module.h"
#include "gpu/worker/merge.h"
#include "gpu/worker/patience.h"
#include "gpu/worker/room.h"
#include "protocol/common/sizes.h"

static int start_worker(struct engine *engine, const struct engine_options *options, unsigned index,
                        struct fault *fault)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return fault_no_memory(fault);
    worker->number = (int)engine->worker_count;
    worker->device_index = index;
    worker->target.backend = engine->backend;
    worker->scheduler = &engine->scheduler;
    worker->compiler = &engine->compiler;
    worker->options = options->worker;
    worker->identity = module_identify(engine->backend, index);
    if (worker_start(worker, fault)) {
        worker_stop(worker);
        free(worker);
        return fault->code;
    }
    engine->workers[engine->worker_count++] = worker;
    engine->started_count = engine->worker_count;
    engine->pinning_device = engine->workers[0]->target.device;
    engine->rules.budget = smaller(engine->rules.budget, worker->bulk_budget);
    engine->rules.express_bytes = smaller(engine->rules.express_bytes, worker->express.capacity);
    engine->rules.fixes_count |= worker->target.info.fixes_count;
    return 0;
}

static int start_listed(struct engine *engine, const struct engine_options *options,
                        unsigned available, struct fault *fault)
{
    for (unsigned i = 0, index; i < options->device_count; i++)
        if (module_find_device(engine->backend, options->devices[i], available, &index, fault) ||
            start_worker(engine, options, index, fault))
            return fault->code;
    return 0;
}

static int start_all(struct engine *engine, const struct engine_options *options,
                     unsigned available, struct fault *fault)
{
    for (unsigned index = 0; index < available; index++) {
        if (!start_worker(engine, options, index, fault))
            continue;
        if (index + 1 == available && engine->worker_count == 0)
            return fault->code;
        options->on_unusable(fault);
    }
    return 0;
}

int engine_start(struct engine *engine, const struct engine_options *options, struct fault *fault)
{
    *engine = (struct engine){
        .rules = { .slot_size = options->slot_size,
                   .budget = UINT64_MAX,
                   .express_bytes = UINT64_MAX },
    };
    scheduler_init(&engine->scheduler, options->notify, options->context);
    engine->scheduler.poll_ns = options->poll_ns;
    unsigned available = 0;
    if (module_load(options->backend, &engine->backend, fault) ||
        engine->backend->start(options->cpu_threads, &available, fault))
        return fault->code;
    engine->has_started = true;
    compiler_init(&engine->compiler, engine->backend);

    unsigned count = options->device_count ? options->device_count : available;
    engine->workers = calloc(count, sizeof(struct worker *));
    if (!engine->workers)
        return fault_no_memory(fault);
    return (options->device_count ? start_listed : start_all)(engine, options, available, fault);
}

/* Its device stays open, since memory may be pinned through it. */
void engine_drop_worker(struct engine *engine, unsigned number)
{
    struct worker *dropped = engine->workers[number];
    worker_halt(dropped);
    engine->worker_count--;
    for (unsigned i = number; i < engine->worker_count; i++) {
        engine->workers[i] = engine->workers[i + 1];
        engine->workers[i]->number = (int)i;
    }
    engine->workers[engine->worker_count] = dropped;
}

void engine_stop(struct engine *engine)
{
    for (unsigned i = 0; i < engine->started_count; i++) {
        worker_stop(engine->workers[i]);
        free(engine->workers[i]);
    }
    free(engine->workers);
    if (engine->has_started) {
        compiler_release(&engine->compiler);
        engine->backend->stop();
    }
    scheduler_release(&engine->scheduler);
}

static bool has_too_long_axis(const struct chain *chain)
{
    uint64_t longest = 0;
    for (uint32_t dim = 0; dim < chain->rank; dim++)
        if (chain->role[dim] != CHAIN_BATCH)
            longest = larger(
                longest, larger(chain->input.shape[dim], chain->input.fft_size[chain->role[dim]]));
    return larger(longest, chain->real_length) > STAGE_MOST_POINTS;
}

static void set_costs(struct recipe *recipe)
{
    const struct part whole = chain_whole(&recipe->chain), size = recipe->cut.size;
    uint64_t boxes =
        divide_up(whole.channels, size.channels) * divide_up(whole.templates, size.templates);
    recipe->step_cost = divide_up(recipe->cut.cost, size.planes * size.steps);
    recipe->cost = saturated_product(saturated_product(whole.planes, whole.steps),
                                     saturated_product(boxes, recipe->step_cost));
}

int engine_prepare(const struct engine *engine, struct recipe *recipe, struct fault *fault)
{
    const struct chain *chain = &recipe->chain;
    recipe->cut = cut_choose(chain, &engine->rules);
    set_costs(recipe);
    recipe->open_row_bytes = cut_open_row_bytes(chain, &recipe->cut);
    recipe->suits_express = pipeline_suits_express(recipe);
    recipe->batch = NULL;
    if (chain->planes == 0)
        return 0;
    struct route route = route_copied(chain, &recipe->cut);
    uint64_t bytes = route_slot_bytes(&route) + route_scratch_bytes(&route) + tables_bytes(chain) +
                     plan_bytes(engine->backend, &recipe->cut.plan);
    if (bytes > engine->rules.budget)
        return room_refuse(bytes, engine->rules.budget, engine->workers[0]->options.memory_budget,
                           fault);
    if (has_too_long_axis(chain))
        return fault_set(fault, FAULT_TOO_LARGE,
                         "shape: a transformed axis has over %" PRIu64 " points",
                         STAGE_MOST_POINTS);
    return 0;
}

void engine_prepare_batch(const struct engine *engine, struct recipe *recipe, struct recipe *batch,
                          const struct spec *spec, const struct layout *layout)
{
    /* A batch rounds in its own way, and a reduction must repeat exactly. */
    if (!engine->rules.fixes_count || !recipe->suits_express || spec->reduce ||
        !recipe->chain.planes)
        return;
    /* Only complex FFTs are known never to let one row affect another. */
    chain_compile(&batch->chain, spec, layout, true);
    merge_prepare(recipe, batch, &engine->rules);
}

void engine_submit(struct engine *engine, struct job *job)
{
    bool is_express = job->recipe->suits_express && pipeline_can_address(job);
    scheduler_submit(&engine->scheduler, job, is_express ? LINE_EXPRESS : LINE_BULK);
}

void engine_forget(struct engine *engine, struct resident *resident)
{
    resident->is_gone = true;
    resident_release(resident);
    scheduler_wake(&engine->scheduler);
}

int engine_pin(const struct engine *engine, void *memory, uint64_t bytes, struct fault *fault)
{
    return engine->backend->pin(engine->pinning_device, memory, bytes, fault);
}

void engine_unpin(const struct engine *engine, void *memory)
{
    engine->backend->unpin(engine->pinning_device, memory);
}

void engine_keep_only(struct engine *engine, unsigned keep)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        engine->workers[i]->keep = keep;
    scheduler_wake(&engine->scheduler);
}

static uint64_t due_at(const struct engine_wait *wait)
{
    return wait->since + wait->patience_ms * NS_PER_MS;
}

static void keep_nearer(struct engine_wait *nearest, const struct engine_wait *wait)
{
    if (wait->since && (!nearest->since || due_at(wait) < due_at(nearest)))
        *nearest = *wait;
}

static void consider_lane(struct engine_wait *nearest, const struct worker *worker,
                          const struct lane *lane)
{
    struct engine_wait wait = { .since = lane->waiting_since,
                                .device_index = worker->device_index };
    const struct job *job = lane->awaited;
    if (job) {
        wait.patience_ms =
            patience_for_chunk_ms(job->recipe->cut.cost, worker->target.info.is_host);
        wait.has_origin = true;
        job_get_origin(job, &wait.origin);
    }
    keep_nearer(nearest, &wait);
}

static void consider_planner(struct engine_wait *nearest, struct planner *planner)
{
    pthread_mutex_lock(&planner->lock);
    for (unsigned i = 0; i < planner->thread_count; i++) {
        const struct plan *plan = planner->threads[i].plan;
        if (plan)
            keep_nearer(nearest,
                        &(struct engine_wait){ .since = planner->threads[i].in_driver_since,
                                               .patience_ms = patience_for_plan_ms(plan->bytes),
                                               .device_index = planner->device_index,
                                               .is_planning = true,
                                               .has_origin = true,
                                               .origin = plan->origin });
    }
    pthread_mutex_unlock(&planner->lock);
}

struct engine_wait engine_oldest_wait(struct engine *engine)
{
    struct engine_wait nearest = { 0 };
    for (unsigned i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        consider_lane(&nearest, worker, &worker->bulk);
        consider_lane(&nearest, worker, &worker->express);
        /* On the host no driver can hang, and a small plan may wait long for FFTW's one planner. */
        if (!worker->target.info.is_host)
            consider_planner(&nearest, &worker->plans.planner);
    }
    return nearest;
}

bool engine_is_planning(const struct engine *engine)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        if (engine->workers[i]->plans.planner.builds)
            return true;
    return false;
}

int engine_health(const struct engine *engine, struct fault *fault)
{
    for (unsigned i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (worker->is_lost)
            return fault_set(fault, FAULT_DEVICE_LOST, "device %u is lost: %s",
                             worker->device_index, worker->loss.message);
    }
    return 0;
}
