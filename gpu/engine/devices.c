/* The engine's life: its backend, its workers, and the memory that they can reach. */
#include "gpu/engine/internals.h"
#include "gpu/module.h"
#include "protocol/common/sizes.h"

void engine_run_if_helper(int argc, char **argv)
{
    if (argc == 1 && strcmp(argv[0], COMPILER_NAME) == 0)
        exit(compiler_serve());
}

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
    worker->options = (struct worker_options){ .memory_budget = options->memory_budget,
                                               .pin_slice = options->pin_slice,
                                               .fuses = options->fuse_limit > 0,
                                               .plan_cache_count = options->plan_cache_count,
                                               .plan_cache_bytes = options->plan_cache_bytes };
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
    if (!worker->fused.count)
        engine->rules.fuse_limit = 0;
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
        fault_set(fault, fault->code, "a device is left out: %s", fault->message);
        engine->warn(fault->message);
    }
    return 0;
}

static int start_devices(struct engine *engine, const struct engine_options *options,
                         struct fault *fault)
{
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

/* An operator may not expect the CPU, or may not know why the GPU cannot serve. */
static int start_and_explain(struct engine *engine, const struct engine_options *options,
                             struct fault *fault)
{
    const char *obstacle = module_gpu_obstacle("");
    bool is_auto = strcmp(options->backend, "auto") == 0, has_gpu = is_auto && module_sees_gpu("");
    if (is_auto && !has_gpu) {
        fault_set(fault, FAULT_FAILED, "%s, so transforms run on the CPU",
                  obstacle ? obstacle : "there is no NVIDIA GPU");
        engine->warn(fault->message);
    }
    if (!start_devices(engine, options, fault))
        return 0;
    if (obstacle && (has_gpu || strcmp(options->backend, "cuda") == 0))
        fault_set(fault, fault->code, "%s: %s", obstacle, fault->message);
    if (has_gpu)
        fault_set(fault, fault->code, "%s (to serve without the GPU, set backend = cpu)",
                  fault->message);
    return fault->code;
}

int engine_start(const struct engine_options *options, struct engine **result, struct fault *fault)
{
    *result = NULL;
    struct engine *engine = aligned_alloc(_Alignof(struct engine), sizeof *engine);
    if (!engine)
        return fault_no_memory(fault);
    *engine = (struct engine){
        .rules = { .slot_size = options->slot_size,
                   .budget = UINT64_MAX,
                   .express_bytes = UINT64_MAX,
                   .fuse_limit = options->fuse_limit },
        .warn = options->warn,
    };
    scheduler_init(&engine->scheduler, options->notify, options->context);
    engine->scheduler.poll_ns = options->poll_ns;
    if (start_and_explain(engine, options, fault)) {
        engine_stop(engine);
        return fault->code;
    }
    *result = engine;
    return 0;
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
    if (!engine)
        return;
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
    free(engine);
}

void engine_set_compile_timeout(struct engine *engine, uint64_t ms)
{
    engine->compiler.timeout_ms = ms;
}

void engine_tidy(struct engine *engine, uint64_t helper_idle_ms)
{
    struct fault trouble;
    compiler_tidy(&engine->compiler, helper_idle_ms);
    if (!compiler_take_trouble(&engine->compiler, &trouble))
        return;
    fault_set(&trouble, trouble.code,
              "the compiler's helper process cannot start, so a new plan stalls other jobs while "
              "it compiles: %s",
              trouble.message);
    engine->warn(trouble.message);
}

int engine_pin(const struct engine *engine, void *memory, uint64_t bytes, struct fault *fault)
{
    return engine->backend->pin(engine->pinning_device, memory, bytes, fault);
}

void engine_unpin(const struct engine *engine, void *memory)
{
    engine->backend->unpin(engine->pinning_device, memory);
}

struct resident *resident_create(char *samples, uint64_t bytes)
{
    static _Atomic uint64_t created;
    struct resident *resident = malloc(sizeof *resident);
    if (resident)
        *resident = (struct resident){
            .references = 1, .samples = samples, .bytes = bytes, .serial = ++created
        };
    return resident;
}

void resident_destroy(struct engine *engine, struct resident *resident)
{
    if (!resident)
        return;
    resident->is_gone = true;
    resident_release(resident);
    scheduler_wake(&engine->scheduler);
}
