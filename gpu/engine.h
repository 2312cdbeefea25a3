/* All that the daemon sees of the devices: a backend, its workers and their scheduler. */
#ifndef GPU_ENGINE_H
#define GPU_ENGINE_H

#include "gpu/ops/lower.h"
#include "gpu/worker/worker.h"

struct engine_options {
    const char *backend;
    const char *const *devices;                     /* as for module_find_device() */
    unsigned device_count;                          /* 0: all that can be opened */
    void (*on_unusable)(const struct fault *cause); /* for each of all that is left out */
    unsigned cpu_threads;
    uint64_t slot_size, poll_ns;
    struct worker_options worker;
    /* Called from any thread when a job has news or a device is lost. */
    void (*notify)(void *context);
    void *context;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the scheduler is aligned */
struct engine {
    const struct backend *backend;
    bool has_started;
    struct scheduler scheduler;
    struct compiler compiler;
    struct cut_rules rules;
    unsigned worker_count, started_count; /* those that were dropped come last */
    struct worker **workers;
    struct device *pinning_device;
};

/* engine_stop() undoes this, after a failure too; no job may be unfinished by then. */
int engine_start(struct engine *engine, const struct engine_options *options, struct fault *fault);
void engine_stop(struct engine *engine);

/* Before any client's job, and with none unfinished. Later workers move up by one. */
void engine_drop_worker(struct engine *engine, unsigned number);

/* Completes a recipe from its chain. FAULT_TOO_LARGE if a job of it could not fit even alone. */
int engine_prepare(const struct engine *engine, struct recipe *recipe, struct fault *fault);

/* Lets jobs of a prepared recipe merge, if they can, by `batch`, which must last as long. */
void engine_prepare_batch(const struct engine *engine, struct recipe *recipe, struct recipe *batch,
                          const struct spec *spec, const struct layout *layout);

/* Gives up the owner's reference, once no job has the resident. The devices then drop their copies.
 */
void engine_forget(struct engine *engine, struct resident *resident);

/* Flush, cancel and collect through the scheduler. */
void engine_submit(struct engine *engine, struct job *job);

/* From any thread. The range must not cross a multiple of pin_slice. */
int engine_pin(const struct engine *engine, void *memory, uint64_t bytes, struct fault *fault);
void engine_unpin(const struct engine *engine, void *memory);

/* Lets the plans that jobs kept under earlier marks be evicted. */
void engine_keep_only(struct engine *engine, unsigned keep);

/* The chunk or plan that is nearest to counting as hung. `since` is 0 if nothing is waited for. */
struct engine_wait {
    uint64_t since;
    uint64_t patience_ms; /* that its size earns it beyond hang_timeout */
    unsigned device_index;
    bool is_planning, has_origin;
    struct origin origin;
};
struct engine_wait engine_oldest_wait(struct engine *engine);

bool engine_is_planning(const struct engine *engine);

/* FAULT_DEVICE_LOST once a device has failed for good. Its jobs then never finish. */
int engine_health(const struct engine *engine, struct fault *fault);

#endif
