#include "tests/bench/programs/rig.h"

#include <assert.h>
#include <sched.h>

#include "gpu/chain/demands.h"
#include "gpu/module.h"
#include "gpu/ops/lower.h"
#include "protocol/spec_text.h"
#include "tests/bench/programs/program.h"

struct trial {
    const struct stopwatch *watch;
    struct stage stage;
    struct device_copy copy;
};

static void require(const struct rig *rig, int result)
{
    if (result)
        program_fail("%s", rig->watch.fault.message);
}

void rig_open(struct rig *rig, const char *module, const char *spec_text)
{
    struct fault *fault = &rig->watch.fault;
    const struct backend *backend;
    struct layout layout;
    unsigned devices;
    *rig = (struct rig){ 0 };
    require(rig, spec_parse(spec_text, &rig->spec, &layout, fault));
    chain_compile(&rig->chain, &rig->spec, &layout, false);
    rig->whole = chain_whole(&rig->chain);
    require(rig, module_load(module, &backend, fault));
    require(rig, backend->start(0, &devices, fault));
    require(rig, stopwatch_open(&rig->watch, backend, 0));
}

void rig_close(struct rig *rig)
{
    while (rig->array_count > 0)
        rig->watch.backend->release(rig->watch.device, rig->arrays[--rig->array_count]);
    stopwatch_close(&rig->watch);
    rig->watch.backend->stop();
}

void *rig_array(struct rig *rig, const void *contents, uint64_t bytes)
{
    struct stopwatch *watch = &rig->watch;
    assert(rig->array_count < RIG_MOST_ARRAYS);
    void **array = &rig->arrays[rig->array_count++];
    require(rig, watch->backend->allocate(watch->device, bytes, array, &watch->fault));
    if (contents)
        require(rig, watch->backend->write(watch->device, *array, contents, bytes, &watch->fault));
    return *array;
}

static void queue_copy(void *context)
{
    const struct trial *trial = context;
    trial->watch->backend->copy(trial->watch->device, QUEUE_COMPUTE, &trial->copy);
}

static void queue_stage(void *context)
{
    const struct trial *trial = context;
    trial->watch->backend->stage(trial->watch->device, QUEUE_COMPUTE, &trial->stage);
}

void rig_download(struct rig *rig, void *host, const void *device, uint64_t bytes)
{
    struct stopwatch *watch = &rig->watch;
    queue_copy(&(struct trial){ watch, .copy = { host, device, bytes, 1, bytes, bytes } });
    watch->backend->event_record(watch->device, QUEUE_COMPUTE, watch->end);
    while (watch->backend->event_query(watch->device, watch->end, &watch->fault) == FAULT_BUSY)
        sched_yield();
    require(rig, watch->fault.code || watch->backend->check(watch->device, &watch->fault));
}

static double time_trial(struct rig *rig, void (*queue)(void *context), struct trial trial)
{
    trial.watch = &rig->watch;
    double seconds = stopwatch_time(&rig->watch, QUEUE_COMPUTE, queue, &trial);
    require(rig, rig->watch.fault.code);
    return seconds;
}

double rig_time_stage(struct rig *rig, struct stage stage)
{
    if (stage_is_fold(&stage)) {
        uint64_t partials = chain_partials(&rig->chain, part_transforms(rig->whole));
        stage.partials = rig_array(rig, NULL, (partials + 1) * sizeof(struct partial));
        stage_slice(&stage, partials);
    }
    return time_trial(rig, queue_stage, (struct trial){ .stage = stage });
}

double rig_time_copy(struct rig *rig, const void *source, uint64_t bytes)
{
    struct device_copy copy = { rig_array(rig, NULL, bytes), source, bytes, 1, bytes, bytes };
    return time_trial(rig, queue_copy, (struct trial){ .copy = copy });
}
