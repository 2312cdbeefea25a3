/* What lies behind the opaque types of gpu/engine.h. */
#ifndef GPU_ENGINE_INTERNALS_H
#define GPU_ENGINE_INTERNALS_H

#include "gpu/queue/gate.h"
#include "gpu/worker/worker.h"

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
    uint64_t spool_bytes; /* that jobs have reserved */
    void (*warn)(const char *message);
};

struct submission {
    struct job_sink *sink;
    struct warming *warming; /* NULL for an ordinary job */
    struct job job;
    /* Only for a job that is gated or wrapped. */
    struct gate gate;
    struct share *user;
    uint64_t reserved_bytes;
};

/* Completes a recipe from its chain. FAULT_TOO_LARGE if a job of it could not fit even alone. */
int recipe_complete(const struct engine *engine, struct recipe *recipe, struct fault *fault);

/* For a job on device arrays. It takes the operands over, after a failure too. */
struct prepared *prepared_of_chain(const struct engine *engine, const struct spec *spec,
                                   const struct layout *layout, const struct chain *chain,
                                   struct device_operands *device, struct fault *fault);

/* Completes the operands of a job that is being submitted. */
void device_operands_lend(const struct device_operands *device, struct job *job);

const struct recipe *prepared_recipe(const struct prepared *prepared);
/* Its recipe as a program, or NULL. */
const struct recipe *prepared_program(const struct prepared *prepared);

/* Takes the end of one of a warming's jobs. Returns true if it has submitted another. Otherwise the
 * warming is over, and the job has its outcome. */
bool warming_continue(struct engine *engine, struct submission *submission);
void warming_cancel(struct warming *warming, const struct fault *reason);

#endif
