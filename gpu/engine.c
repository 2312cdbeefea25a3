#include "gpu/engine.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/module.h"
#include "gpu/worker/merge.h"
#include "gpu/worker/room.h"
#include "protocol/common/sizes.h"

static int start_worker(struct engine *engine, const struct engine_options *options,
                        unsigned available, struct fault *fault)
{
    unsigned number = engine->worker_count++;
    struct worker *worker = &engine->workers[number];
    worker->number = (int)number;
    worker->device_index = options->device_count ? options->devices[number] : number;
    worker->target.backend = engine->backend;
    worker->scheduler = &engine->scheduler;
    worker->compiler = &engine->compiler;
    worker->options = options->worker;
    if (module_check_device(engine->backend, worker->device_index, available, fault) ||
        worker_start(worker, fault))
        return fault->code;
    engine->rules.budget = smaller(engine->rules.budget, worker->bulk_budget);
    engine->rules.express_bytes = smaller(engine->rules.express_bytes, worker->express.capacity);
    engine->rules.fixes_count |= worker->target.info.fixes_count;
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
    engine->workers = calloc(count, sizeof *engine->workers);
    if (!engine->workers)
        return fault_no_memory(fault);
    while (engine->worker_count < count)
        if (start_worker(engine, options, available, fault))
            return fault->code;
    return 0;
}

void engine_stop(struct engine *engine)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        worker_stop(&engine->workers[i]);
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
        return room_refuse(bytes, engine->rules.budget, engine->workers[0].options.memory_budget,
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
    return engine->backend->pin(engine->workers[0].target.device, memory, bytes, fault);
}

void engine_unpin(const struct engine *engine, void *memory)
{
    engine->backend->unpin(engine->workers[0].target.device, memory);
}

void engine_keep_only(struct engine *engine, unsigned keep)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        engine->workers[i].keep = keep;
    scheduler_wake(&engine->scheduler);
}

static void keep_older(struct engine_wait *oldest, struct engine_wait wait)
{
    if (wait.since && (!oldest->since || wait.since < oldest->since))
        *oldest = wait;
}

struct engine_wait engine_oldest_wait(const struct engine *engine)
{
    struct engine_wait oldest = { 0 };
    for (unsigned i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = &engine->workers[i];
        unsigned index = worker->device_index;
        keep_older(&oldest, (struct engine_wait){ worker->bulk.waiting_since, index, false });
        keep_older(&oldest, (struct engine_wait){ worker->express.waiting_since, index, false });
        keep_older(&oldest, (struct engine_wait){ worker->plans.planner.busy_since, index, true });
    }
    return oldest;
}

bool engine_is_planning(const struct engine *engine)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        if (engine->workers[i].plans.planner.is_busy)
            return true;
    return false;
}

int engine_health(const struct engine *engine, struct fault *fault)
{
    for (unsigned i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = &engine->workers[i];
        if (worker->is_lost)
            return fault_set(fault, FAULT_DEVICE_LOST, "device %u is lost: %s",
                             worker->device_index, worker->loss.message);
    }
    return 0;
}
